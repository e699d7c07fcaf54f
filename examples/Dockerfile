# From the root of the checkout: docker build --file examples/Dockerfile --tag sayso .
FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /opt/sayso \
    && /opt/sayso/bin/pip install --no-cache-dir --constraint /source/requirements.lock /source

FROM python:3.12-slim
# For the shell tool. docs/how-to/shell.md says which options its container needs.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/sayso /opt/sayso
RUN useradd --uid 1000 --create-home sayso && install --directory --owner sayso /team
ENV PATH=/opt/sayso/bin:$PATH PYTHONUNBUFFERED=1
USER sayso
# Mount the folder that `sayso init` wrote here.
WORKDIR /team
EXPOSE 3000
HEALTHCHECK --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:3000/readyz')"]
ENTRYPOINT ["sayso"]
CMD ["run", "--host", "0.0.0.0"]
