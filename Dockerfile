FROM python:3.14-slim
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY pyproject.toml requirements-dev.txt README.md LICENSE ./
COPY cypher cypher
COPY etl etl
COPY platform platform
RUN pip install --no-cache-dir --constraint requirements-dev.txt . && useradd --create-home wardgraph
USER wardgraph
WORKDIR /home/wardgraph
ENTRYPOINT ["wardgraph"]
