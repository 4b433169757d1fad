BEGIN TRANSACTION;
CREATE TABLE hmdp_activity (
	user_id INTEGER NOT NULL, 
	at BIGINT NOT NULL, 
	PRIMARY KEY (user_id)
);
INSERT INTO "hmdp_activity" VALUES(1,1798527599);
INSERT INTO "hmdp_activity" VALUES(2,1798527599);
INSERT INTO "hmdp_activity" VALUES(3,1798527599);
INSERT INTO "hmdp_activity" VALUES(4,1798527599);
CREATE TABLE hmdp_alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT hmdp_alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "hmdp_alembic_version" VALUES('0008');
CREATE TABLE hmdp_audit (
	id INTEGER NOT NULL, 
	at BIGINT NOT NULL, 
	user_id INTEGER, 
	action VARCHAR(32) NOT NULL, 
	actor VARCHAR(80) NOT NULL, 
	detail VARCHAR(80) NOT NULL, 
	address VARCHAR(45) NOT NULL, 
	network VARCHAR(45), method VARCHAR(32), ended_address VARCHAR(45), 
	PRIMARY KEY (id)
);
INSERT INTO "hmdp_audit" VALUES(1,1798527599,1,'consent','user:1','','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "hmdp_audit" VALUES(2,1798527599,1,'login','user:1','Unknown device','127.0.0.1',NULL,'code',NULL);
INSERT INTO "hmdp_audit" VALUES(3,1798527599,1,'login','user:1','Unknown device','127.0.0.1',NULL,'code',NULL);
INSERT INTO "hmdp_audit" VALUES(4,1798527599,1,'set_password','user:1','','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "hmdp_audit" VALUES(5,1798527599,1,'add_totp','user:1','','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "hmdp_audit" VALUES(6,1798527599,1,'half_login','user:1','Unknown device','127.0.0.1',NULL,'code',NULL);
INSERT INTO "hmdp_audit" VALUES(7,1798527599,1,'use_recovery_code','user:1','','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "hmdp_audit" VALUES(8,1798527599,1,'login','user:1','Unknown device','127.0.0.1',NULL,'code',NULL);
INSERT INTO "hmdp_audit" VALUES(9,1798527599,2,'consent','user:2','','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "hmdp_audit" VALUES(10,1798527599,2,'login','user:2','Unknown device','127.0.0.1',NULL,'code',NULL);
INSERT INTO "hmdp_audit" VALUES(11,1798527599,2,'login','user:2','Unknown device','127.0.0.1',NULL,'code',NULL);
INSERT INTO "hmdp_audit" VALUES(12,1798527599,2,'logout','user:2','Unknown device','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "hmdp_audit" VALUES(13,1798527599,2,'promote','command','','',NULL,NULL,NULL);
INSERT INTO "hmdp_audit" VALUES(14,1798527599,2,'login','user:2','Unknown device','127.0.0.1',NULL,'code',NULL);
INSERT INTO "hmdp_audit" VALUES(15,1798527599,NULL,'add_oidc_client','admin:2','wiki','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "hmdp_audit" VALUES(16,1798527599,NULL,'add_block','admin:2','+86170','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "hmdp_audit" VALUES(17,1798527599,3,'consent','user:3','','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "hmdp_audit" VALUES(18,1798527599,3,'login','user:3','Unknown device','127.0.0.1',NULL,'code',NULL);
INSERT INTO "hmdp_audit" VALUES(19,1798527599,3,'add_passkey','user:3','Laptop','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "hmdp_audit" VALUES(20,1798527599,3,'login','user:3','Unknown device','127.0.0.1',NULL,'passkey',NULL);
INSERT INTO "hmdp_audit" VALUES(21,1798527599,4,'consent','user:4','','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "hmdp_audit" VALUES(22,1798527599,4,'login','user:4','Unknown device','127.0.0.1',NULL,'wechat',NULL);
INSERT INTO "hmdp_audit" VALUES(23,1798527599,4,'add_wechat','user:4','','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "hmdp_audit" VALUES(24,1798527599,4,'oidc_login_with_phone','user:4','wiki','',NULL,NULL,NULL);
INSERT INTO "hmdp_audit" VALUES(25,1798527599,4,'login','user:4','Unknown device','127.0.0.1',NULL,'code',NULL);
INSERT INTO "hmdp_audit" VALUES(26,1798527599,4,'logout','user:4','Unknown device','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "hmdp_audit" VALUES(27,1798527599,1,'half_login','user:1','Unknown device','127.0.0.1',NULL,'wechat',NULL);
CREATE TABLE hmdp_block (
	pattern VARCHAR(64) NOT NULL, 
	created_at BIGINT NOT NULL, 
	PRIMARY KEY (pattern)
);
INSERT INTO "hmdp_block" VALUES('+86170',1798527599);
CREATE TABLE hmdp_consent (
	id INTEGER NOT NULL, 
	user_id INTEGER NOT NULL, 
	at BIGINT NOT NULL, 
	terms_url TEXT NOT NULL, 
	privacy_url TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "hmdp_consent" VALUES(1,1,1798527599,'/terms','');
INSERT INTO "hmdp_consent" VALUES(2,2,1798527599,'/terms','');
INSERT INTO "hmdp_consent" VALUES(3,3,1798527599,'/terms','');
INSERT INTO "hmdp_consent" VALUES(4,4,1798527599,'/terms','');
CREATE TABLE hmdp_ending (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	at BIGINT NOT NULL, 
	user_id INTEGER NOT NULL, 
	reason VARCHAR(16) NOT NULL, 
	session_id VARCHAR(16), 
	cutoff BIGINT, 
	kept_id VARCHAR(16)
);
INSERT INTO "hmdp_ending" VALUES(1,1798527599,1,'password_changed',NULL,1798527599,'edc33149d88cafb3');
INSERT INTO "hmdp_ending" VALUES(2,1798527599,1,'kicked',NULL,1798527600,'edc33149d88cafb3');
INSERT INTO "hmdp_ending" VALUES(3,1798527599,2,'','56650a55b3018965',NULL,NULL);
INSERT INTO "hmdp_ending" VALUES(4,1798527599,3,'kicked',NULL,1798527599,'376c3642681e6217');
INSERT INTO "hmdp_ending" VALUES(5,1798527599,4,'','6898429719927616',NULL,NULL);
CREATE TABLE hmdp_enrol_link (
	user_id INTEGER NOT NULL, 
	digest VARCHAR(64) NOT NULL, 
	expires_at BIGINT NOT NULL, 
	session_id VARCHAR(16), 
	PRIMARY KEY (user_id)
);
CREATE TABLE hmdp_oidc_client (
	id VARCHAR(32) NOT NULL, 
	name VARCHAR(64) NOT NULL, 
	secret_digest VARCHAR(64) NOT NULL, 
	redirect_uris TEXT NOT NULL, 
	post_logout_uris TEXT NOT NULL, 
	backchannel_uri TEXT NOT NULL, 
	allow_phone BOOLEAN NOT NULL, 
	pkce_optional BOOLEAN NOT NULL, 
	created_at BIGINT NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT hmdp_oidc_client_name UNIQUE (name)
);
INSERT INTO "hmdp_oidc_client" VALUES('240c7d3d45c0255346d6fac9','wiki','0744e395b519a38ef8620136ecdf4b691411e4db4ebc825e3a3305c8936f5d62','https://tool.example.test/callback','','',1,0,1798527599);
CREATE TABLE hmdp_oidc_grant (
	id VARCHAR(64) NOT NULL, 
	session_id VARCHAR(16) NOT NULL, 
	client_id VARCHAR(32) NOT NULL, 
	user_id INTEGER NOT NULL, 
	scope VARCHAR(64) NOT NULL, 
	revoked BOOLEAN NOT NULL, 
	created_at BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "hmdp_oidc_grant" VALUES('eb091aebd5f1dba0ad4d7c635a353944985f218722e953e77dce38681aca2802','b27afe5cd7082e2a','240c7d3d45c0255346d6fac9',4,'openid profile phone',0,1798527599);
CREATE TABLE hmdp_oidc_key (
	id VARCHAR(32) NOT NULL, 
	public_jwk TEXT NOT NULL, 
	sealed_pem TEXT NOT NULL, 
	signs_from BIGINT NOT NULL, 
	published_until BIGINT, 
	PRIMARY KEY (id)
);
INSERT INTO "hmdp_oidc_key" VALUES('ded0072587bd68dc15d480c4453a8d15','{"n":"s-1CQb06_JErotuBqj9OgCxT85DJgvtzzvu9i39VtrQXsZchLMoStMMFJXB33NS3d77YbKyB0a67ky0JuUjVXEXSPdww8ZwvBx_DUvP0LTLCg3cfEnjlSkUgpzXrmb90oisiMShAvrSDPQ0rsrc0ngzEUWxA-9-1gNfTxSWPraiCs1QBNYxNnED5WG5dtbKcKr4O9xRrPEvb_5JyOtyjkeJQEf8mF6f8vknIMFMvP_M8Z16mVL-aatAucgYmy7tiMONdVDvaZzIpfdLwo3S_TrXC6XuhWf8j2lNHuWYFv0YmDKnjhfckqAfvk1A7IaSi_mFqFWgkT8BnJqRxU0bD9w","e":"AQAB","use":"sig","alg":"RS256","kty":"RSA","kid":"dmgmT20z0VbwToUxCgRbyKZ7Qw2XvunWNTbfCVyuzpQ"}','gAAAAABrM1pv9mDghd008Wlw6p0wf31-ptpYfiePVO3pAHX_BfnLFhmmT2diSePst5irK1ianQOqgQcFH7b2_wqbqh20SCoPSJ88OLTTyxUb84YCxk59CDymWevIZSFDrfv6r1SuRHZY74WUszw3BfVB6GZv9G0drrFsvZcmwYwXJzevbws3Dpf3MvdEIyR4e0hGJAfMP6hhZozu2vnN-Dvhl5mXRt2yfPXovT-GsNyiPWsJuiXsMB6ogSGwQK-GOGiv58GlybsLGJpogWUkjJNKJhqnWmzEciBL20wZhhsfe1gbfD24A6L1q0HqZSvihHNNavdGyrdn7CICNU7uR-59h4RXVItK-YhJ37-6WYhKmmm7i2fCaoASTKaiYWDzqKwJM6nKWJiZwxYgtjjQhOLv2HKZvbLVSkU6cRQvkkE828a--lfIYnUg_aVKBKc5vXAYB_bn55CFDOhuPNOvS6su-3gCBlTKo1DVT5EIGfIDEuLvMDgsyjdz17jU_fln2UElTlbbaZXIVHvBqNzSw32c8KfvQgt50Q0EMvGE6LKC0FBmsYnwpUNyQPHEyYNU9V9Y_UUlKm3aufaQh97hsfrixeKgQ0tEivYzjymKT9buzmkQxRXzn-y7Aw6mcRQK0AGufg1NBRYRMwzl_Sl0YCXEWAEPBrwSgULqpl2XipfqPNobbg1eC1AGOMOnPwaDhOrkTS_MdJubrXQXD9O_JLpzz-aJNQUEp2u30gTATAGFj42tHwZ2_ZS1lXsaa4V0JTjbr-jYejUETs4t91ESM1Q9w7u5pRlT2N_lQ87vTGS4ZfbCIJBgyBqJ4LVUDEIeOM7CQn3DYRyBJ7V7DsHvOD4DTm-6lDXVotLYHL6mZB4N5PP6EkVvKGNUUJz9fBuSYwHeqCJ6Z3sJGlvbbmoINjLmVeJFjsdyiTPFOIea0dzcZ502zzEyaqxQ1RfmbJcglMhxwlMOYYAJwp_0pCowxsozTaGigMzIaW59ahRy_6t-P8FwQvQT3zFFYAIMwu_cJOZZCOJoEfaWSVURsYn0YIYJVqZtdgwzl3g7gbrL1XYPjvW174JDvndM9CiphQSRiSsjlXXEo0ogn8piefHUKmoHQU0RyRsFS0SWIKgRZz42-YHXjksHIkhRT8RQmCpj_X5L8m26ujZngBR2ho1RQqYnnnh2hpDH06seIkhyhoZbheQ4ol7OlrUS66yu_k40chEGCkIeP2Q6WQnWLAuwhIpi4kbXRQsv6MNgq2mW6GW_DetksIxNqfZklJCYv2YUmIKUEMbnmGga5hCbEDr50quzkF7Kq5spSmMAkQwps_0JhsEg7dUoDQtwGeaM8vKCQW9XIp5tpSKupzMc224tinY-KGyoxVw9twYLS1hGs93Q8kLHasxOLDWc4bRUWLnTpYXACiHXQGxPJtUHwaJyUu28b21LypsHid0extQuSbfmLElbFb_-09II9NxTGSbD0Xl63yO5nQPukeAXzi9Bs5BnBzvPClQ8w8w4ZloCGIFHg0CTfJ4E0nS5DnFr8uzXQjZV2vieF8Ju2Xh16_37EF3uA517Ur4LSoXXDk2cylN0fpqsRV8-u1n5h4xSvzInZP8B83en6DszNH_gKhWK8LvVKLHF8yVXnwe-XF5RJrnRyhzjZIBeRsobWhwf6sbWWatRtMKWveHMDTaU_tM926bQ8OAyx5YVYdx2UVpmh_uDlphFDrOQR9vG4cORvR3p1IBf9V9EKXFbpEK_uuHR00ktxUWmgUmpBSFiteRzcUTYL4wdMUTDigqj-eHOZWVaFue59HvVmFIrkp2XygPbUvrPE72k3pSlVbZ3YSSeevzFLIEUux9QvqEMeZgBqYpX_BbOtmXpJl28ZZBzfUhCSq742t0YL_0SJaNxAdtVtO-WYf-wXfYrpHaX016QO995Gsd1O37I7HNB1vCmgbmHhDJ-FKbO5GkZmUk_UZghhH99bSMaGL_H_yS6UYbPyClv8kOB4N4wmg_BEWqUKID69U9pqboJXn0X1HSVKO4Ahkgm_fUFZif5v2RDe1FKPP2iXX5sMm1v_ckheNWlDeD0AOwas2u5YmF7F5Ctq_98BFzbP1iwmrbcTfNkBUURUamg7mWe3Ibi-Pu8-wvAzT-JNs69zTHoHe9YjoSL-NerXtklnjODB2oDOrJ3-ULvccujwtxr76cV6VSrz9ZPpFVYo2aby5fnW8hbQMIZz47EGCtHoCC8wNezx69DV-whFTDRimtYMLcYMZHTsUHFY5vt-sfbUOTUQ1sJadmBdOMO_A9P1s1rPdtr8PLTo3d4ndenNNPrpoAivsTBHKBBu0kcWZoAaAcw6_9NjBM4q93O7_cc9bhFUx3nohk=',1798527599,NULL);
CREATE TABLE hmdp_oidc_watch (
	session_id VARCHAR(16) NOT NULL, 
	client_id VARCHAR(32) NOT NULL, 
	user_id INTEGER NOT NULL, 
	sweep_seen BIGINT NOT NULL, 
	has_ended BOOLEAN NOT NULL, 
	attempts INTEGER NOT NULL, 
	due_at BIGINT NOT NULL, 
	PRIMARY KEY (session_id, client_id)
);
INSERT INTO "hmdp_oidc_watch" VALUES('b27afe5cd7082e2a','240c7d3d45c0255346d6fac9',4,0,0,0,1798527629);
CREATE TABLE hmdp_passkey (
	id VARCHAR(64) NOT NULL, 
	user_id INTEGER NOT NULL, 
	name VARCHAR(64) NOT NULL, 
	credential_id TEXT NOT NULL, 
	public_key TEXT NOT NULL, 
	transports VARCHAR(128) NOT NULL, 
	sign_count BIGINT NOT NULL, 
	used_at BIGINT, 
	created_at BIGINT NOT NULL, 
	counts_for_admin BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "hmdp_passkey" VALUES('17126f39dc9f2c13e66965b4103a7aef67850f29dec6bc5ce8c8f3f516191cfa',3,'Laptop','DLSx4QFgekQAUWtNorOaKUa9I1mHZdzhw350CXcxCfQ','pQECAyYgASFYIGRJLyuEvzyN-O1bcu2-HkbPqzDb-bpKmjqxInC2dHv5Ilggg2prAS_PKOnZz2fXTKm5nUMOfr05Our9-1e1pQvF5ys','',2,1798527599,1798527599,0);
CREATE TABLE hmdp_passkey_offer (
	user_id INTEGER NOT NULL, 
	at BIGINT NOT NULL, 
	PRIMARY KEY (user_id)
);
CREATE TABLE hmdp_phone_tail (
	tail VARCHAR(4) NOT NULL, 
	user_id INTEGER NOT NULL, 
	PRIMARY KEY (tail, user_id)
);
CREATE TABLE hmdp_recovery_code (
	user_id INTEGER NOT NULL, 
	digest VARCHAR(64) NOT NULL, 
	used_at BIGINT, 
	created_at BIGINT NOT NULL, 
	counts_for_admin BOOLEAN NOT NULL, 
	PRIMARY KEY (user_id, digest)
);
INSERT INTO "hmdp_recovery_code" VALUES(1,'24e784946ad919236073e796c015969dea9bb98d3642d1f16f96f00cb2912653',1798527599,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(1,'6d58ce60da9e8519520d85285b0c62bcdfecd22c086ed4d7523b9947b1cba43c',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(1,'4c61596248fde8920c13cd22047be9a4a684e6bd8e5e9bf47d607e93b65a22f4',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(1,'935afa435f93ed3980e124def0a270f004b9359842d2c5888de86e1e1b65bbb4',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(1,'447ca1968569e568ff51f5e170b67b16ddbab089ad4cceadd2ae8912a8184768',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(1,'a315ed169af718874c4c4baac30b42807a69dd2e302c71d21eb7dbcb8dee352b',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(1,'6b7da17e1e2e92f00f83eda87cc62b6fd23b898d6beb4326de065a00ffe61603',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(1,'59f8ad2a60e515acee2e2193e4493fa0851a894394fecddcf4a3935f42d49044',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(1,'5dc73459fb3b5ad30dc45b2976754164b7713d1854650451d7203278c72ccf87',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(1,'9333bd2edd0a2384b9045f1df11e829e78e9d6446a78d2bd1d42bf980b14c226',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(3,'4ea9f88aeed440da4bb45ba6d04b8fea8c18af747fdc52a835afb8eeddc64d01',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(3,'6c9d74e2873c624372d0cbf8ff1797ecb23316fd89b9bb78425b9751ee251abe',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(3,'f41010d6b30436540a527bd9619a1f8a51d930105c3522e8789f64cdfbd1128b',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(3,'34dff2298b50f548e16c14d1f1123fbe02b6d38a6f1d23d6d570aed8fcf74134',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(3,'b8b1058f9a3919e5c24b8c0793be8b2cf0d81ea66fd395b8c9a789fcfe82438a',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(3,'a885ed2c2b866e292c4ac7283e30e2e9850fb502b388e87fbaf7a4664305b979',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(3,'822b4265586199d441442fad2de9bed6462d85b4f53a33fc87e629d87eb183c5',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(3,'a8bd32a32132ea78c96f59325b48210b81e3961ac066aa7ae564302d86da7712',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(3,'95dd86cb65ba8fbb18c67a3c3ccbb24eef29e6e91d35255ba2e11f3930c39251',NULL,1798527599,0);
INSERT INTO "hmdp_recovery_code" VALUES(3,'43e12ebb1ab5a0372998f0469e6b3a0638eaee8f2610de74cd58d6c7989d812b',NULL,1798527599,0);
CREATE TABLE hmdp_service_key (
	name VARCHAR(64) NOT NULL, 
	digest VARCHAR(64) NOT NULL, 
	scope VARCHAR(16) NOT NULL, 
	created_at BIGINT NOT NULL, made_by VARCHAR(80), 
	PRIMARY KEY (name), 
	CONSTRAINT hmdp_service_key_digest UNIQUE (digest)
);
CREATE TABLE hmdp_site (
	id INTEGER NOT NULL, 
	name VARCHAR(8) NOT NULL, 
	longest_lifetime BIGINT NOT NULL, 
	tails_up_to INTEGER NOT NULL, activity_since BIGINT, 
	PRIMARY KEY (id)
);
INSERT INTO "hmdp_site" VALUES(1,'73d2fed4',2592000,0,1798527599);
CREATE TABLE hmdp_standing (
	user_id INTEGER NOT NULL, 
	is_admin BOOLEAN NOT NULL, 
	demotions INTEGER NOT NULL, 
	banned BOOLEAN NOT NULL, 
	deleted BOOLEAN NOT NULL, 
	profile_edited BOOLEAN NOT NULL, 
	generation INTEGER NOT NULL, 
	swept_at BIGINT, 
	sweep_reason VARCHAR(16), 
	sweep_owed_by VARCHAR(16), factors VARCHAR(64), former_phone VARCHAR(16), 
	PRIMARY KEY (user_id)
);
INSERT INTO "hmdp_standing" VALUES(1,0,0,0,0,0,2,1798527600,'kicked',NULL,'totp',NULL);
INSERT INTO "hmdp_standing" VALUES(2,1,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "hmdp_standing" VALUES(3,0,0,0,0,0,1,1798527599,'kicked',NULL,'passkey',NULL);
INSERT INTO "hmdp_standing" VALUES(4,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE hmdp_totp (
	user_id INTEGER NOT NULL, 
	sealed_secret VARCHAR(255) NOT NULL, 
	last_step BIGINT NOT NULL, 
	created_at BIGINT NOT NULL, 
	counts_for_admin BOOLEAN NOT NULL, 
	PRIMARY KEY (user_id)
);
INSERT INTO "hmdp_totp" VALUES(1,'gAAAAABrM1pvZcRC5pQ8cKaWVhBfytfpT3HQdmZIYEOoC6NI972tK8cV4NZS4AHCxNrOyqRRfuk5dqGGF_qxRB7E5KoVHqNZUZjV7_i9KWHuEJ-bUecGaWn3FG1uCN4aZaHns2JuxyOQ',59950919,1798527599,0);
CREATE TABLE hmdp_wechat (
	user_id INTEGER NOT NULL, 
	identity VARCHAR(64) NOT NULL, 
	openid VARCHAR(128) NOT NULL, 
	phone VARCHAR(16) NOT NULL, 
	created_at BIGINT NOT NULL, 
	PRIMARY KEY (user_id), 
	CONSTRAINT hmdp_wechat_identity UNIQUE (identity)
);
INSERT INTO "hmdp_wechat" VALUES(4,'78e1b4a681a3ec2028929b2014975da36f2da8ab567c37189f1f2a39f6066d07','oAlice','13600136000',1798527599);
CREATE TABLE tb_user (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	phone VARCHAR(16) NOT NULL, 
	password VARCHAR(128) DEFAULT '', 
	nick_name VARCHAR(32) DEFAULT '', 
	icon VARCHAR(255) DEFAULT '', 
	create_time TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL, 
	update_time TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL, 
	CONSTRAINT uniqe_key_phone UNIQUE (phone)
);
INSERT INTO "tb_user" VALUES(1,'13800138000','$argon2id$v=19$m=19456,t=2,p=1$i1HdVHPgvg6IB3XZNohPdQ$MnjMJUe7u/eXE5z2umhYJe1Xvbao/NTao44BKi8vRAE','user_u79rhlbihk','','2026-12-29 06:59:59','2026-12-29 06:59:59');
INSERT INTO "tb_user" VALUES(2,'13700137000','','user_00fyti2tyv','','2026-12-29 06:59:59','2026-12-29 06:59:59');
INSERT INTO "tb_user" VALUES(3,'13900139000','','user_dmbnzbno07','','2026-12-29 06:59:59','2026-12-29 06:59:59');
INSERT INTO "tb_user" VALUES(4,'13600136000','','user_41a0b0txg2','','2026-12-29 06:59:59','2026-12-29 06:59:59');
CREATE TABLE tb_user_info (
	user_id INTEGER NOT NULL, 
	city VARCHAR(64) DEFAULT '', 
	introduce VARCHAR(128), 
	fans INTEGER DEFAULT '0', 
	followee INTEGER DEFAULT '0', 
	gender SMALLINT, 
	birthday DATE, 
	credits INTEGER DEFAULT '0', 
	level SMALLINT DEFAULT '0', 
	create_time TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL, 
	update_time TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL, 
	PRIMARY KEY (user_id)
);
CREATE INDEX hmdp_audit_user ON hmdp_audit (user_id, id);
CREATE INDEX hmdp_audit_at ON hmdp_audit (at);
CREATE INDEX hmdp_consent_user ON hmdp_consent (user_id);
CREATE INDEX hmdp_ending_user ON hmdp_ending (user_id, session_id);
CREATE INDEX hmdp_ending_at ON hmdp_ending (at);
CREATE INDEX hmdp_standing_former_phone ON hmdp_standing (former_phone);
CREATE INDEX hmdp_passkey_user ON hmdp_passkey (user_id);
CREATE INDEX hmdp_oidc_grant_user ON hmdp_oidc_grant (user_id);
CREATE INDEX hmdp_oidc_watch_user ON hmdp_oidc_watch (user_id);
CREATE INDEX hmdp_oidc_watch_due ON hmdp_oidc_watch (has_ended, due_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('tb_user',4);
INSERT INTO "sqlite_sequence" VALUES('hmdp_ending',5);
COMMIT;
