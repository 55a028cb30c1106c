FROM python:3.13-slim
WORKDIR /srv
