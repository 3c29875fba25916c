# From the repository's root: docker build --file deploy/Dockerfile --tag geniebot .
FROM python:3.11-slim AS build
RUN python -m venv /opt/geniebot
WORKDIR /source
COPY requirements.txt .
RUN /opt/geniebot/bin/pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN /opt/geniebot/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group geniebot && install -d -m 700 -o geniebot -g geniebot /data
COPY --from=build /opt/geniebot /opt/geniebot
ENV PATH=/opt/geniebot/bin:$PATH GENIEBOT_HOST=0.0.0.0 GENIEBOT_DATA_DIR=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 3000
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import http.client, os; probe = http.client.HTTPConnection('127.0.0.1', int(os.getenv('GENIEBOT_PORT') or 3000), timeout=5); probe.request('GET', '/readyz'); raise SystemExit(probe.getresponse().status != 200)"]
ENTRYPOINT ["geniebot"]
CMD ["run"]
