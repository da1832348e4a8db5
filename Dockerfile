# Any image with Python 3.11 or later and its venv module will do.
ARG BASE_IMAGE=python:3.11-slim
FROM ${BASE_IMAGE}

ENV PATH=/opt/venv/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1

RUN python3 -m venv /opt/venv \
    && useradd --uid 10001 --create-home rooms \
    && install -d -o rooms -g rooms /data /runs

# Dependencies first, so that a change to the source rebuilds in seconds.
COPY pyproject.toml /src/
RUN python -c "import tomllib; p = tomllib.load(open('/src/pyproject.toml', 'rb')); \
print(*p['project']['dependencies'], *p['build-system']['requires'], sep='\n')" > /src/requirements.txt \
    && pip install -r /src/requirements.txt

COPY . /src/
RUN pip install --no-deps --no-build-isolation /src && rm -rf /src

USER rooms
WORKDIR /home/rooms
VOLUME /data
EXPOSE 4740 9464

HEALTHCHECK --interval=2s --timeout=5s --start-period=30s --retries=5 \
    CMD ["python", "-S", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 4740); c.request('GET', '/api/health'); raise SystemExit(c.getresponse().status != 200)"]

# No shell in between: the server is process 1 and gets the stop signal itself.
CMD ["python", "-m", "harness.standin", "--host", "0.0.0.0", "--port", "4740", "--metrics-port", "9464", "--data", "/data"]
