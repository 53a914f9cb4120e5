# From the root of the checkout: docker build -f examples/service/Dockerfile -t phasegate .
FROM python:3.15-slim

# git is for `sync`. tini reaps the processes that phases leave, and passes signals on.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git openssh-client tini \
    && rm -rf /var/lib/apt/lists/*

# By name, so that no .env gets into the image.
COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY bot /src/bot
COPY cards /src/cards
COPY handlers /src/handlers
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src

RUN useradd --create-home --uid 1000 phasegate && install -d -o phasegate -m 700 /data
USER phasegate
ENV PHASEGATE_HOME=/data
WORKDIR /data
VOLUME /data

# The API takes a free port unless the config names one, and api.json says which.
HEALTHCHECK --start-period=30s CMD no_proxy='*' python -I -c "import json, urllib.request as web; \
web.urlopen(json.load(open('api.json'))['url'] + '/healthz', timeout=10)"

# env covers the instant in which Python starts, before the bot can take SIGHUP itself.
ENTRYPOINT ["tini", "--", "env", "--ignore-signal=HUP", "phasegate"]
CMD ["run"]
