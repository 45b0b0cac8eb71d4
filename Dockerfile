FROM python:3.11-slim

WORKDIR /src
COPY pyproject.toml README.md ./
COPY .streamlit/config.toml .streamlit/__init__.py .streamlit/
COPY app app/
COPY core core/
COPY data data/
RUN pip install --no-cache-dir .

RUN useradd --create-home --uid 1000 cutline && install -d -o cutline /data
USER cutline
WORKDIR /home/cutline
ENV CUTLINE_HOME=/data
VOLUME /data
EXPOSE 8501

HEALTHCHECK --start-period=20s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8501/_stcore/health')"]
# Beyond loopback, visitors must sign in. Without CUTLINE_TOKEN, a token is made and logged.
CMD ["cutline", "serve", "--host", "0.0.0.0", "--port", "8501", "--no-browser"]
