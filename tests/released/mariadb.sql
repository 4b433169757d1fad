CREATE TABLE `hmdp_alembic_version` (
  `version_num` varchar(32) NOT NULL,
  PRIMARY KEY (`version_num`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `hmdp_alembic_version` VALUES
('0002');
CREATE TABLE `hmdp_audit` (
  `id` bigint(20) unsigned NOT NULL AUTO_INCREMENT,
  `at` bigint(20) NOT NULL,
  `user_id` bigint(20) unsigned DEFAULT NULL,
  `action` varchar(32) NOT NULL,
  `actor` varchar(80) NOT NULL,
  `detail` varchar(80) NOT NULL,
  `address` varchar(45) NOT NULL,
  `network` varchar(45) DEFAULT NULL,
  PRIMARY KEY (`id`),
  KEY `hmdp_audit_user` (`user_id`,`id`),
  KEY `hmdp_audit_at` (`at`)
) ENGINE=InnoDB AUTO_INCREMENT=12 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_audit` VALUES
(1,1798273696,1,'login','user:1','Unknown device','127.0.0.1',NULL),
(2,1798273696,1,'set_password','user:1','','127.0.0.1',NULL),
(3,1798273696,1,'login','user:1','App on Android','203.0.113.7','203.0.113.7'),
(4,1798273696,1,'login','user:1','Unknown device','127.0.0.1',NULL),
(5,1798273696,2,'login','user:2','Unknown device','127.0.0.1',NULL),
(6,1798273696,2,'promote','command','','',NULL),
(7,1798273696,2,'login','user:2','Unknown device','127.0.0.1',NULL),
(8,1798273696,3,'login','user:3','Unknown device','127.0.0.1',NULL),
(9,1798273696,3,'ban','command','','',NULL),
(10,1798273696,4,'login','user:4','Unknown device','127.0.0.1',NULL),
(11,1798273696,NULL,'add_service_key','command','shop','',NULL);
CREATE TABLE `hmdp_service_key` (
  `name` varchar(64) NOT NULL,
  `digest` varchar(64) NOT NULL,
  `scope` varchar(16) NOT NULL,
  `created_at` bigint(20) NOT NULL,
  PRIMARY KEY (`name`),
  UNIQUE KEY `hmdp_service_key_digest` (`digest`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_service_key` VALUES
('shop','b60e999c0d42eb5fe02eac31837957565cd8fba18ad0f7514e6d5537c2543943','admin',1798273696);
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
  PRIMARY KEY (`user_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `hmdp_standing` VALUES
(1,0,0,0,0,1,1,1798273696,'password_changed',NULL),
(2,1,0,0,0,0,0,NULL,NULL,NULL),
(3,0,0,1,0,0,1,1798273696,'banned',NULL);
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
(1,'13800138000','$argon2id$v=19$m=19456,t=2,p=1$3K04PyEOPYEg+Q3hr1yMlg$axlcckLBgTp3rCANXWMAwrbUZvYdsfN/5T0Y6jvifaI','小林🍧','/a.png','2026-12-26 08:28:16','2026-12-26 08:28:16'),
(2,'13700137000','','user_wlo596c1uz','','2026-12-26 08:28:16','2026-12-26 08:28:16'),
(3,'13900139000','','user_29lcv0wc25','','2026-12-26 08:28:16','2026-12-26 08:28:16'),
(4,'+85291234567','','user_mb07l4szj4','','2026-12-26 08:28:16','2026-12-26 08:28:16');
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
INSERT INTO `tb_user_info` VALUES
(1,'杭州',NULL,0,0,1,'1990-01-31',0,0,'2026-12-26 08:28:16','2026-12-26 08:28:16');
