# Any image with Python 3.11 or later and its venv module will do.
ARG BASE_IMAGE=python:3.11-slim

# A stage of its own, so that only a change to the dependencies installs them again.
FROM ${BASE_IMAGE} AS requirements
COPY pyproject.toml /
RUN python3 -c "import tomllib; p = tomllib.load(open('/pyproject.toml', 'rb')); \
print(*p['project']['dependencies'], *p['build-system']['requires'], sep='\n')" > /requirements.txt

FROM ${BASE_IMAGE}
ENV PATH=/opt/venv/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1

COPY --from=requirements /requirements.txt /src/
COPY constraints.txt /src/
RUN python3 -m venv /opt/venv \
    && pip install --constraint /src/constraints.txt -r /src/requirements.txt \
    && useradd --uid 10001 --create-home rooms \
    && install -d -o rooms -g rooms /data /runs /home/rooms/.cache

WORKDIR /home/rooms
VOLUME /data
EXPOSE 4740 9464

HEALTHCHECK --interval=2s --timeout=5s --start-period=30s --retries=5 \
    CMD ["python", "-S", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 4740); c.request('GET', '/api/health'); raise SystemExit(c.getresponse().status != 200)"]

# No shell in between: the server is process 1 and gets the stop signal itself.
CMD ["python", "-m", "harness.standin", "--host", "0.0.0.0", "--port", "4740", "--metrics-port", "9464", "--data", "/data"]

# With scenarios/ and dashboards/, which are installed as package data.
COPY . /src/
RUN pip install --no-deps --no-build-isolation /src && rm -rf /src
USER rooms
