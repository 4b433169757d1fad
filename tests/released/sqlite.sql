BEGIN TRANSACTION;
CREATE TABLE hmdp_alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT hmdp_alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "hmdp_alembic_version" VALUES('0002');
CREATE TABLE hmdp_audit (
	id INTEGER NOT NULL, 
	at BIGINT NOT NULL, 
	user_id INTEGER, 
	action VARCHAR(32) NOT NULL, 
	actor VARCHAR(80) NOT NULL, 
	detail VARCHAR(80) NOT NULL, 
	address VARCHAR(45) NOT NULL, 
	network VARCHAR(45), 
	PRIMARY KEY (id)
);
INSERT INTO "hmdp_audit" VALUES(1,1798273694,1,'login','user:1','Unknown device','127.0.0.1',NULL);
INSERT INTO "hmdp_audit" VALUES(2,1798273694,1,'set_password','user:1','','127.0.0.1',NULL);
INSERT INTO "hmdp_audit" VALUES(3,1798273694,1,'login','user:1','App on Android','203.0.113.7','203.0.113.7');
INSERT INTO "hmdp_audit" VALUES(4,1798273694,1,'login','user:1','Unknown device','127.0.0.1',NULL);
INSERT INTO "hmdp_audit" VALUES(5,1798273694,2,'login','user:2','Unknown device','127.0.0.1',NULL);
INSERT INTO "hmdp_audit" VALUES(6,1798273694,2,'promote','command','','',NULL);
INSERT INTO "hmdp_audit" VALUES(7,1798273694,2,'login','user:2','Unknown device','127.0.0.1',NULL);
INSERT INTO "hmdp_audit" VALUES(8,1798273694,3,'login','user:3','Unknown device','127.0.0.1',NULL);
INSERT INTO "hmdp_audit" VALUES(9,1798273694,3,'ban','command','','',NULL);
INSERT INTO "hmdp_audit" VALUES(10,1798273694,4,'login','user:4','Unknown device','127.0.0.1',NULL);
INSERT INTO "hmdp_audit" VALUES(11,1798273694,NULL,'add_service_key','command','shop','',NULL);
CREATE TABLE hmdp_service_key (
	name VARCHAR(64) NOT NULL, 
	digest VARCHAR(64) NOT NULL, 
	scope VARCHAR(16) NOT NULL, 
	created_at BIGINT NOT NULL, 
	PRIMARY KEY (name), 
	CONSTRAINT hmdp_service_key_digest UNIQUE (digest)
);
INSERT INTO "hmdp_service_key" VALUES('shop','6bf0ebc60d37eb41c53c200b0ef09bf37ddea14acd65386cd7f217c5066d90b3','admin',1798273694);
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
	sweep_owed_by VARCHAR(16), 
	PRIMARY KEY (user_id)
);
INSERT INTO "hmdp_standing" VALUES(1,0,0,0,0,1,1,1798273694,'password_changed',NULL);
INSERT INTO "hmdp_standing" VALUES(2,1,0,0,0,0,0,NULL,NULL,NULL);
INSERT INTO "hmdp_standing" VALUES(3,0,0,1,0,0,1,1798273694,'banned',NULL);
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
INSERT INTO "tb_user" VALUES(1,'13800138000','$argon2id$v=19$m=19456,t=2,p=1$V6MZB/PtNYc0ID6ao8PqPA$CMe3sXIyV4PUYw7TzKifcn7eM8PodaJiPjAIfD2es+E','小林🍧','/a.png','2026-12-26 08:28:14','2026-12-26 08:28:14');
INSERT INTO "tb_user" VALUES(2,'13700137000','','user_79ilo72ntp','','2026-12-26 08:28:14','2026-12-26 08:28:14');
INSERT INTO "tb_user" VALUES(3,'13900139000','','user_zioq85i1x7','','2026-12-26 08:28:14','2026-12-26 08:28:14');
INSERT INTO "tb_user" VALUES(4,'+85291234567','','user_ygh91dug2g','','2026-12-26 08:28:14','2026-12-26 08:28:14');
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
INSERT INTO "tb_user_info" VALUES(1,'杭州',NULL,0,0,1,'1990-01-31',0,0,'2026-12-26 08:28:14','2026-12-26 08:28:14');
CREATE INDEX hmdp_audit_user ON hmdp_audit (user_id, id);
CREATE INDEX hmdp_audit_at ON hmdp_audit (at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('tb_user',4);
COMMIT;
