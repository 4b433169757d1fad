CREATE TABLE `hmdp_activity` (
  `user_id` bigint(20) unsigned NOT NULL,
  `at` bigint(20) NOT NULL,
  PRIMARY KEY (`user_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_activity` VALUES
(1,1798527603),
(2,1798527603),
(3,1798527603),
(4,1798527603);
CREATE TABLE `hmdp_alembic_version` (
  `version_num` varchar(32) NOT NULL,
  PRIMARY KEY (`version_num`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `hmdp_alembic_version` VALUES
('0008');
CREATE TABLE `hmdp_audit` (
  `id` bigint(20) unsigned NOT NULL AUTO_INCREMENT,
  `at` bigint(20) NOT NULL,
  `user_id` bigint(20) unsigned DEFAULT NULL,
  `action` varchar(32) NOT NULL,
  `actor` varchar(80) NOT NULL,
  `detail` varchar(80) NOT NULL,
  `address` varchar(45) NOT NULL,
  `network` varchar(45) DEFAULT NULL,
  `method` varchar(32) DEFAULT NULL,
  `ended_address` varchar(45) DEFAULT NULL,
  PRIMARY KEY (`id`),
  KEY `hmdp_audit_user` (`user_id`,`id`),
  KEY `hmdp_audit_at` (`at`)
) ENGINE=InnoDB AUTO_INCREMENT=28 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_audit` VALUES
(1,1798527603,1,'consent','user:1','','127.0.0.1',NULL,NULL,NULL),
(2,1798527603,1,'login','user:1','Unknown device','127.0.0.1',NULL,'code',NULL),
(3,1798527603,1,'login','user:1','Unknown device','127.0.0.1',NULL,'code',NULL),
(4,1798527603,1,'set_password','user:1','','127.0.0.1',NULL,NULL,NULL),
(5,1798527603,1,'add_totp','user:1','','127.0.0.1',NULL,NULL,NULL),
(6,1798527603,1,'half_login','user:1','Unknown device','127.0.0.1',NULL,'code',NULL),
(7,1798527603,1,'use_recovery_code','user:1','','127.0.0.1',NULL,NULL,NULL),
(8,1798527603,1,'login','user:1','Unknown device','127.0.0.1',NULL,'code',NULL),
(9,1798527603,2,'consent','user:2','','127.0.0.1',NULL,NULL,NULL),
(10,1798527603,2,'login','user:2','Unknown device','127.0.0.1',NULL,'code',NULL),
(11,1798527603,2,'login','user:2','Unknown device','127.0.0.1',NULL,'code',NULL),
(12,1798527603,2,'logout','user:2','Unknown device','127.0.0.1',NULL,NULL,NULL),
(13,1798527603,2,'promote','command','','',NULL,NULL,NULL),
(14,1798527603,2,'login','user:2','Unknown device','127.0.0.1',NULL,'code',NULL),
(15,1798527603,NULL,'add_oidc_client','admin:2','wiki','127.0.0.1',NULL,NULL,NULL),
(16,1798527603,NULL,'add_block','admin:2','+86170','127.0.0.1',NULL,NULL,NULL),
(17,1798527603,3,'consent','user:3','','127.0.0.1',NULL,NULL,NULL),
(18,1798527603,3,'login','user:3','Unknown device','127.0.0.1',NULL,'code',NULL),
(19,1798527603,3,'add_passkey','user:3','Laptop','127.0.0.1',NULL,NULL,NULL),
(20,1798527603,3,'login','user:3','Unknown device','127.0.0.1',NULL,'passkey',NULL),
(21,1798527603,4,'consent','user:4','','127.0.0.1',NULL,NULL,NULL),
(22,1798527603,4,'login','user:4','Unknown device','127.0.0.1',NULL,'wechat',NULL),
(23,1798527603,4,'add_wechat','user:4','','127.0.0.1',NULL,NULL,NULL),
(24,1798527603,4,'oidc_login_with_phone','user:4','wiki','',NULL,NULL,NULL),
(25,1798527603,4,'login','user:4','Unknown device','127.0.0.1',NULL,'code',NULL),
(26,1798527603,4,'logout','user:4','Unknown device','127.0.0.1',NULL,NULL,NULL),
(27,1798527603,1,'half_login','user:1','Unknown device','127.0.0.1',NULL,'wechat',NULL);
CREATE TABLE `hmdp_block` (
  `pattern` varchar(64) NOT NULL,
  `created_at` bigint(20) NOT NULL,
  PRIMARY KEY (`pattern`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_block` VALUES
('+86170',1798527603);
CREATE TABLE `hmdp_consent` (
  `id` bigint(20) unsigned NOT NULL AUTO_INCREMENT,
  `user_id` bigint(20) unsigned NOT NULL,
  `at` bigint(20) NOT NULL,
  `terms_url` text NOT NULL,
  `privacy_url` text NOT NULL,
  PRIMARY KEY (`id`),
  KEY `hmdp_consent_user` (`user_id`)
) ENGINE=InnoDB AUTO_INCREMENT=5 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_consent` VALUES
(1,1,1798527603,'/terms',''),
(2,2,1798527603,'/terms',''),
(3,3,1798527603,'/terms',''),
(4,4,1798527603,'/terms','');
CREATE TABLE `hmdp_ending` (
  `id` bigint(20) unsigned NOT NULL AUTO_INCREMENT,
  `at` bigint(20) NOT NULL,
  `user_id` bigint(20) unsigned NOT NULL,
  `reason` varchar(16) NOT NULL,
  `session_id` varchar(16) DEFAULT NULL,
  `cutoff` bigint(20) DEFAULT NULL,
  `kept_id` varchar(16) DEFAULT NULL,
  PRIMARY KEY (`id`),
  KEY `hmdp_ending_user` (`user_id`,`session_id`),
  KEY `hmdp_ending_at` (`at`)
) ENGINE=InnoDB AUTO_INCREMENT=6 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_ending` VALUES
(1,1798527603,1,'password_changed',NULL,1798527603,'d51977a6f1341947'),
(2,1798527603,1,'kicked',NULL,1798527604,'d51977a6f1341947'),
(3,1798527603,2,'','0c74611dde1dcec8',NULL,NULL),
(4,1798527603,3,'kicked',NULL,1798527603,'4044661e44823e5d'),
(5,1798527603,4,'','9164e4df74e4f5f4',NULL,NULL);
CREATE TABLE `hmdp_enrol_link` (
  `user_id` bigint(20) unsigned NOT NULL,
  `digest` varchar(64) NOT NULL,
  `expires_at` bigint(20) NOT NULL,
  `session_id` varchar(16) DEFAULT NULL,
  PRIMARY KEY (`user_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
CREATE TABLE `hmdp_oidc_client` (
  `id` varchar(32) NOT NULL,
  `name` varchar(64) NOT NULL,
  `secret_digest` varchar(64) NOT NULL,
  `redirect_uris` text NOT NULL,
  `post_logout_uris` text NOT NULL,
  `backchannel_uri` text NOT NULL,
  `allow_phone` tinyint(1) NOT NULL,
  `pkce_optional` tinyint(1) NOT NULL,
  `created_at` bigint(20) NOT NULL,
  PRIMARY KEY (`id`),
  UNIQUE KEY `hmdp_oidc_client_name` (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_oidc_client` VALUES
('0a74a6deea7b828931e4e3a0','wiki','67a6c65365f5c7ec6164e10db8126cac10485a30bf17f358ce6ff11922469725','https://tool.example.test/callback','','',1,0,1798527603);
CREATE TABLE `hmdp_oidc_grant` (
  `id` varchar(64) NOT NULL,
  `session_id` varchar(16) NOT NULL,
  `client_id` varchar(32) NOT NULL,
  `user_id` bigint(20) unsigned NOT NULL,
  `scope` varchar(64) NOT NULL,
  `revoked` tinyint(1) NOT NULL,
  `created_at` bigint(20) NOT NULL,
  PRIMARY KEY (`id`),
  KEY `hmdp_oidc_grant_user` (`user_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_oidc_grant` VALUES
('4c3cd45a27e4b6fb9f0a73cb7a761c35c64ff33a63f15636bfb217fdf27405fc','ffb56236661ecd69','0a74a6deea7b828931e4e3a0',4,'openid profile phone',0,1798527603);
CREATE TABLE `hmdp_oidc_key` (
  `id` varchar(32) NOT NULL,
  `public_jwk` text NOT NULL,
  `sealed_pem` text NOT NULL,
  `signs_from` bigint(20) NOT NULL,
  `published_until` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_oidc_key` VALUES
('ded0072587bd68dc15d480c4453a8d15','{\"n\":\"sHKPTsSB2Aks5v13FkvozkwQ0BmXrsWEqYftXzpOINB1GhV0Qt7QI-8YuwGVmAxDQQJNfULXiwzx7AoILOxjtDecD00VYitITr6FHze38teZwFn5dPBkKW8ZJgCV_28818RAcvXizOKbQWr6pG5FM2idEOc_KB7SkeMuJwhzOgWTPKrHxiaxdWcEmwildGHUcNA6ozkcV-wMDg_Z67pgrrxKitPAjS-Mha1l3xLaOEFvl9BCjJizy10E5EWg-EJaXvH_-pcJeY88BhVbAyNFLt2YQay-Ewh9oqzPGg_a90tP8wDO5iSvpy8XqPVxep38uWwlFko-MppHViJP45RtiQ\",\"e\":\"AQAB\",\"use\":\"sig\",\"alg\":\"RS256\",\"kty\":\"RSA\",\"kid\":\"a1OAr_vCCOPh8LvTQZN1T9FcP-KbKPomX_c2hiRP-QU\"}','gAAAAABrM1pzCYwbxFTWixFv6wNcCL8rma_yl_HjStlK7T5ryjQ4jzI7b7PwnX6RfMdUHT5Xuq8OznoQXdvl1xyzKYQZ8PNgfh9V7BdB2gN1_vzLoCV77KtDnENf4JHoDZuFGp4LZh3501_sesXjVJjtF4EZNbPOZ4EE_xGZ8mNAVXCQdNOK0zUslgJXD_CRZ9CuUQ3ag8z657Zp9MiFBqCfMbppEL_Pf_3NgmekAJezYFMG4d6zdvyK-vZO1pizV2MLyUWYEJHH_QNvwTO8-9M6rJeRscE3E7vE8LdGZKLPE2x--qPlEYpBDDEFwt7FQz9cEGHsfz5bZ8IjCDBH34ZzrT8Ko5a0d2a-tIY1Osg0vCYvNDvjskNFvOdZky8VJaFJxSRiBXcZVuuNQ34fi8cm5IvboNkeY0PjWeNmzAN8TtmR7fOnRWqdUehBBlpieU9o8n5OWgEmMWJlz9-8ERDI30ByGe26ORwkNFSHy15RngeWzlGjBAkI8W6JxTlBXVdBhwWyLAO_RSXzMl5apx8jWqWA4e8jxtqslNzPvlm7iYjyr686GqsjGrtnlVOybHDiwNMFOZQYBCVrDYKTn7ivu5UHSBOuQR3jodzkMQGvJWRTtd5WQ2-rvA0b6XTvfxhSuNVBJz0ztMYM_IW1RMBGwpGQrRPrG9pfMWM0aIO4gfKKpaO7vuOkyu48Jtb985AuVD1Lon1cKtm5J1CsLX2f9U7bCBmyJtcwtFnAogNX3s_mWn2NaUiDQ_miElm70WHezvuAnzWh-mn_j4RiBOrXLqZKDATL5Z3u6OHfDxpK9zZFyOpFIHO1ntKFMLeG6SEOIU3WaUwPvcxf_-w3lZbVE0Dmx2jZFzpSrC1UT2xq5JLpvViOdLLV1WXMOGvlMHfd4XWObQJPk4NObLPj9kPoPMGccU4NuevwUuOA-r9zowbluInEhVe3WszDgmKCaHlA2kKL7O3fAvrNaWDOTfNU6MYd2j6pNKM71mxb6FWxmGI1_zdtYn1wfJMgF_am3wox7djWsN2FGJ_20aRrKo5Z_C_5Pc29QJM_uTIdPVPdICrKrzxGKMbHIuc3HhuoPi48KGwJD-uOOlH0Gsv9l3897KHJvNf0ty-XKHl_wLaN6iZSZN4uKIc3mk8ra1iSCdhN8X01B52VcXKHFRYwg9FTxIxU5XHcsC8n9Z_lgD31EeVF1EVLg6-JlSNQ-_6krshZTUhZl1JjOKfr1MeExxgYFZotzdWpJlI7KEhIyjIuV4rIHskd3wYMR8rpT-fKLaKA6F7sqB1TLB-E4tKtAl4aApxGxrXDPjDFrKPOUW1BTzvEKf-8ajFaqnl1AcFqtpzMzqtW3dnMCvqV81XI2_F3ogFKQJBnfe04Ft5vMKGMHRIjM7i_-Of3voAM8Qy44F5PCqQZ_fOSoubmhNBGaBoQllMmBW__uGl5ULvGT-8JmGmJw4dpjqJVPXNh-a39p7IaElBXs1YR96MNWTWlGpSTpNJTKmR2aUcxhKJNmppMBPTJ88SXn7crAhSudJ8Y3KQqloL8CRgAvRnSc-fOpYS9DnJ5ieAILa90xs0y6CpNss4V7clVlmsx8K_UbHDqgm_CtFDGMOJwuQG1QggHA5siLvXXxylqkTU1i47zC6lHUFxGy70G2ZPLvZEpmcUTGpLw70nTI35HiVjcETh_F9Qacy3aufO61sjH7TOgrU54pUE6OglF123BBFuFs91kDzSyqtdTla_IBvfrIl0msGJVRjzmxT_lubPsoSgCnuvQam07-SaiFjpHiYd3eZ4Ftsuv8jvH2amLO-oN_aH3fwgyyP8LWANbdG1COcf_uboaX3dYMSbYPSTgEJQUEoihmpma1NNF-f7eRsvMmJVchLe0wT_ALOvAypUwCp1r7O0ow3UlMa0NsQ5L3bTIcJ7kk9aRy0wZCPxhv9bROdEqgxSEWouW4hDn_GmWojnhp_ZCcyO0P0bANkVJGdkhQZbkYHqfTpAMOmHNgS0tFwH5mujLpnv766TEPCNE6vMBsgcmCj6mMSwuz8xw5r3lYq6lges9PA2bBmHzkfWGlnfyzqyxk25CD3h2Jaqg2x-x2Lv5JK6-L0RMm_2L0PTAnjAfalvaYCmOvD-_gH19nhJEImAql277d4U3rfsqvLWO8LyePHlGEhWfP1UQD0NLGe-Nw-_jqa8DZ2gbAU5mX_XCvpensm5ZMV3wcqehmplQiorx0-qP65HP8wbbf5Tjv94c8RLrTWDBM0O3peih9DVyT3ZudFMZMjfbgZdz4pMt4WKKPzaCzQmSvJi9BSbRSJT7z54G8DmVZVd1YK1Cu51s-O7jwriYVemEy9D7swUyJu6ZlXm14nRkDJg=',1798527603,NULL);
CREATE TABLE `hmdp_oidc_watch` (
  `session_id` varchar(16) NOT NULL,
  `client_id` varchar(32) NOT NULL,
  `user_id` bigint(20) unsigned NOT NULL,
  `sweep_seen` bigint(20) NOT NULL,
  `has_ended` tinyint(1) NOT NULL,
  `attempts` int(11) NOT NULL,
  `due_at` bigint(20) NOT NULL,
  PRIMARY KEY (`session_id`,`client_id`),
  KEY `hmdp_oidc_watch_user` (`user_id`),
  KEY `hmdp_oidc_watch_due` (`has_ended`,`due_at`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_oidc_watch` VALUES
('ffb56236661ecd69','0a74a6deea7b828931e4e3a0',4,0,0,0,1798527633);
CREATE TABLE `hmdp_passkey` (
  `id` varchar(64) NOT NULL,
  `user_id` bigint(20) unsigned NOT NULL,
  `name` varchar(64) NOT NULL,
  `credential_id` text NOT NULL,
  `public_key` text NOT NULL,
  `transports` varchar(128) NOT NULL,
  `sign_count` bigint(20) NOT NULL,
  `used_at` bigint(20) DEFAULT NULL,
  `created_at` bigint(20) NOT NULL,
  `counts_for_admin` tinyint(1) NOT NULL,
  PRIMARY KEY (`id`),
  KEY `hmdp_passkey_user` (`user_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_passkey` VALUES
('8ec64346d8c8f35d7b94b5705fa9f35cb9f84618a7ddde8b5421fcee439808b7',3,'Laptop','EcYyjjRRd3seZqRJMJSjoHDRsxW_gBeGmLoQ4-7lwQk','pQECAyYgASFYIFix0AIMlfiXQIIiE0okJhWgsUw0FnJgwzqTu6zhg5mHIlggukTwW8_iipI294kHOQu2wpvrgEDpXgQ9H7925lDXhOs','',2,1798527603,1798527603,0);
CREATE TABLE `hmdp_passkey_offer` (
  `user_id` bigint(20) unsigned NOT NULL,
  `at` bigint(20) NOT NULL,
  PRIMARY KEY (`user_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
CREATE TABLE `hmdp_phone_tail` (
  `tail` varchar(4) NOT NULL,
  `user_id` bigint(20) unsigned NOT NULL,
  PRIMARY KEY (`tail`,`user_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
CREATE TABLE `hmdp_recovery_code` (
  `user_id` bigint(20) unsigned NOT NULL,
  `digest` varchar(64) NOT NULL,
  `used_at` bigint(20) DEFAULT NULL,
  `created_at` bigint(20) NOT NULL,
  `counts_for_admin` tinyint(1) NOT NULL,
  PRIMARY KEY (`user_id`,`digest`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_recovery_code` VALUES
(1,'0426a85798c938669ea195f7c36b7eaf13f0242f9469103cc2fa64f394375751',NULL,1798527603,0),
(1,'35aac6b0369ce9e0b786073c4fc0589f2bc795d849c635ccc9bdfc7b793f0fb2',NULL,1798527603,0),
(1,'3b738f0e2397a0f5ba8dba476508caed9a5997683b5d44141d43d11be135211c',NULL,1798527603,0),
(1,'46d018735ab6a40d0e543e862d47a53d5a50e21aa3d71e21ab63fd6f22c39f7f',NULL,1798527603,0),
(1,'5bc0b1ddd4b0e6b46c11ddb7bcd63974ff719dff1655505661ecb81504bf42ef',1798527603,1798527603,0),
(1,'5f1e7e23378b2edd5d630ad622f5f7258ba50d21dd2c6932a8d66ffdb34b1156',NULL,1798527603,0),
(1,'7bb0cf3c97434c458d99ad9c2485598f82dc9af0326574128affc7484b65304c',NULL,1798527603,0),
(1,'b8b64da6b01e9c0554c444aeca4c56d0e1efa72f5d5254f992760b29296a8043',NULL,1798527603,0),
(1,'c27ac9037d908af8326a386182750621c1bab9dbc182415099ac052951e64b88',NULL,1798527603,0),
(1,'cd4a0c619477f3c4c62dc4dac178d17c11e0641c276731fec41c345df92e3c3e',NULL,1798527603,0),
(3,'0508e32612b86e2cfe348c44b5c92d49d5eab1b74481b8540bcb67d3a39a5481',NULL,1798527603,0),
(3,'28a1fa8ae8d554954811e05e5ea865b7976606d61bc1b67656115e0aac294b37',NULL,1798527603,0),
(3,'366c5bd2c96c694367daf50ce734adf61a11f8a0498f862dae4cebe08d0c5186',NULL,1798527603,0),
(3,'40bc6090677de1322e525dbd10d02bac856d02cd6e6eb02806d8d1461b7d2576',NULL,1798527603,0),
(3,'714c9e170d1a67a9c405383a5fafb33dabb72a956d6064b1d17a6bdc2c52e4e7',NULL,1798527603,0),
(3,'9f5323eb7cb5a3f95996d622e798a6b0b3410d39dcc785e848365adfc80ad3f4',NULL,1798527603,0),
(3,'aed4f75d203ee1741c126c7afc462453d2d31e0a8d1dbe6fbc82a268ea132672',NULL,1798527603,0),
(3,'ba09cc5d8c7f059074344477c6b2268cb9efe5a59c9dd28f2b697476e89725e5',NULL,1798527603,0),
(3,'e69fd2efa4e5cc28a739c00d4b0318c6935ed495c5077878e7b1a9d93ccc5ac4',NULL,1798527603,0),
(3,'fb4250e4b9512bd0036ea8b1f21ad07ebf02b70875a566c091c4ccc71619120f',NULL,1798527603,0);
CREATE TABLE `hmdp_service_key` (
  `name` varchar(64) NOT NULL,
  `digest` varchar(64) NOT NULL,
  `scope` varchar(16) NOT NULL,
  `created_at` bigint(20) NOT NULL,
  `made_by` varchar(80) DEFAULT NULL,
  PRIMARY KEY (`name`),
  UNIQUE KEY `hmdp_service_key_digest` (`digest`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
CREATE TABLE `hmdp_site` (
  `id` int(11) NOT NULL,
  `name` varchar(8) NOT NULL,
  `longest_lifetime` bigint(20) NOT NULL,
  `tails_up_to` bigint(20) unsigned NOT NULL,
  `activity_since` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_site` VALUES
(1,'ddf17d9d',2592000,0,1798527603);
CREATE TABLE `hmdp_standing` (
  `user_id` bigint(20) unsigned NOT NULL,
  `is_admin` tinyint(1) NOT NULL,
  `demotions` int(11) NOT NULL,
  `banned` tinyint(1) NOT NULL,
  `deleted` tinyint(1) NOT NULL,
  `profile_edited` tinyint(1) NOT NULL,
  `generation` int(11) NOT NULL,
  `swept_at` bigint(20) DEFAULT NULL,
  `sweep_reason` varchar(16) DEFAULT NULL,
  `sweep_owed_by` varchar(16) DEFAULT NULL,
  `factors` varchar(64) DEFAULT NULL,
  `former_phone` varchar(16) DEFAULT NULL,
  PRIMARY KEY (`user_id`),
  KEY `hmdp_standing_former_phone` (`former_phone`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_standing` VALUES
(1,0,0,0,0,0,2,1798527604,'kicked',NULL,'totp',NULL),
(2,1,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL),
(3,0,0,0,0,0,1,1798527603,'kicked',NULL,'passkey',NULL),
(4,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE `hmdp_totp` (
  `user_id` bigint(20) unsigned NOT NULL,
  `sealed_secret` varchar(255) NOT NULL,
  `last_step` bigint(20) NOT NULL,
  `created_at` bigint(20) NOT NULL,
  `counts_for_admin` tinyint(1) NOT NULL,
  PRIMARY KEY (`user_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_totp` VALUES
(1,'gAAAAABrM1pz2faYDlbii0by3b9FAZf9Z6MRWvmZMzzCntnbrTFkX_PHPd3xjWi_gNqtwTHvUR_3f9d2eT6jRCxujGi-muX8htD4wDzluG32PaN6veWABzE2WVtqWqR7sWFFatykyIaX',59950920,1798527603,0);
CREATE TABLE `hmdp_wechat` (
  `user_id` bigint(20) unsigned NOT NULL,
  `identity` varchar(64) NOT NULL,
  `openid` varchar(128) NOT NULL,
  `phone` varchar(16) NOT NULL,
  `created_at` bigint(20) NOT NULL,
  PRIMARY KEY (`user_id`),
  UNIQUE KEY `hmdp_wechat_identity` (`identity`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_wechat` VALUES
(4,'78e1b4a681a3ec2028929b2014975da36f2da8ab567c37189f1f2a39f6066d07','oAlice','13600136000',1798527603);
CREATE TABLE `tb_user` (
  `id` bigint(20) unsigned NOT NULL AUTO_INCREMENT,
  `phone` varchar(16) NOT NULL,
  `password` varchar(128) DEFAULT '',
  `nick_name` varchar(32) DEFAULT '',
  `icon` varchar(255) DEFAULT '',
  `create_time` timestamp NOT NULL DEFAULT current_timestamp(),
  `update_time` timestamp NOT NULL DEFAULT current_timestamp(),
  PRIMARY KEY (`id`),
  UNIQUE KEY `uniqe_key_phone` (`phone`)
) ENGINE=InnoDB AUTO_INCREMENT=5 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `tb_user` VALUES
(1,'13800138000','$argon2id$v=19$m=19456,t=2,p=1$zA0sON5S/b+/pzOTtjPk3w$SJIbwGrnVgH5iTPHksysvmKx9wOuGgsOYBnqv9abjPU','user_1z2klu2zhn','','2026-12-29 07:00:03','2026-12-29 07:00:03'),
(2,'13700137000','','user_nf5100tzt2','','2026-12-29 07:00:04','2026-12-29 07:00:04'),
(3,'13900139000','','user_igrzfyc5ek','','2026-12-29 07:00:04','2026-12-29 07:00:04'),
(4,'13600136000','','user_xb2bkkpyde','','2026-12-29 07:00:04','2026-12-29 07:00:04');
CREATE TABLE `tb_user_info` (
  `user_id` bigint(20) unsigned NOT NULL,
  `city` varchar(64) DEFAULT '',
  `introduce` varchar(128) DEFAULT NULL,
  `fans` int(10) unsigned DEFAULT 0,
  `followee` int(10) unsigned DEFAULT 0,
  `gender` tinyint(1) DEFAULT NULL,
  `birthday` date DEFAULT NULL,
  `credits` int(10) unsigned DEFAULT 0,
  `level` tinyint(1) DEFAULT 0,
  `create_time` timestamp NOT NULL DEFAULT current_timestamp(),
  `update_time` timestamp NOT NULL DEFAULT current_timestamp(),
  PRIMARY KEY (`user_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
