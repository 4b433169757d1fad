"""Your settings. Each can also be HMDP_<NAME> in the environment or in .env, which wins.

With everything commented out, `flask run` is a demo. docs/settings.md lists every setting.
Keep secrets in .env, which git ignores.
"""

# ENV = "production"
# PUBLIC_URL = "https://login.example.com"
# TRUSTED_PROXIES = 1

# REDIS_URL = "redis://127.0.0.1:6379/0"
# DATABASE_URL = "mysql+pymysql://hmdp@127.0.0.1/hmdp"
# SMS_PROVIDERS = ["aliyun", "tencent"]

# SESSION_TTL = 1800
# MAX_SESSIONS = 10
