# From the project folder: docker build -f deploy/Dockerfile .
FROM python:3.11-slim

COPY pyproject.toml README.md /src/
COPY hmdp /src/hmdp
COPY templates /src/templates
COPY migrations /src/migrations
RUN pip install --no-cache-dir "/src[mysql,postgres,aliyun,tencent,twilio,passkeys,pictures,oidc]" \
    && useradd --create-home hmdp

# The time zone in which /admin counts days.
ENV TZ=Asia/Shanghai
USER hmdp
WORKDIR /home/hmdp
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
CMD ["hmdp", "serve", "--host", "0.0.0.0", "--workers", "2"]
