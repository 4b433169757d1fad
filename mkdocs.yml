site_name: hmdp
dev_addr: 127.0.0.1:8001
site_dir: build/site
strict: true
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
hooks: [docs/hooks.py]
exclude_docs: "*.py*"
watch: [README.md, README.zh.md]

theme:
  name: material
  font: false  # Google's fonts cannot be reached from mainland China
  features: [content.code.copy, navigation.tabs, navigation.footer]
  palette: {primary: white}

plugins:
  - search:
      lang: [en, zh]
      separator: '[\s\u200b\-,.:/()，。、：（）]+'

markdown_extensions:
  - pymdownx.superfences  # without Mermaid, whose script from a CDN stalls the search if it fails
  - toc:
      permalink: true
      slugify: !!python/name:markdown.extensions.toc.slugify_unicode

nav:
  - Home: README.md
  - Learning: [walkthrough.md]
  - Building:
      - building.md
      - integrating.md
      - roles.md
      - sign-up.md
      - branding.md
      - front-ends.md
      - sms.md
      - factors.md
      - wechat.md
      - other-services.md
      - webhooks.md
      - oidc.md
      - java-backend.md
  - Running: [operations.md, servers.md, kubernetes.md, upgrading.md, sessions.md, abuse.md]
  - Looking up: [settings.md, api.md, redis-keys.md, security.md, performance.md]
  - Contributing: [development.md, add-ons.md, internals.md]
  - 中文:
      - README.zh.md
      - walkthrough.zh.md
      - building.zh.md
      - sms.zh.md
      - java-backend.zh.md
      - operations.zh.md
      - settings.zh.md
