# PostgreSQL with pgvector, for those who prefer a container to cekfa's private local server.
#
#   export POSTGRES_PASSWORD="$(openssl rand -hex 16)"    # keep it, for example in .env
#   docker compose up --detach --wait
#   export CEKFA_DATABASE_URL="postgresql://postgres:$POSTGRES_PASSWORD@127.0.0.1:5432/cekfa"
services:
  database:
    image: pgvector/pgvector:0.8.4-pg18
    command: postgres -c shared_buffers=256MB -c work_mem=64MB -c maintenance_work_mem=512MB -c max_wal_size=2GB
    environment:
      POSTGRES_DB: cekfa
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    ports:
      - "127.0.0.1:${POSTGRES_PORT:-5432}:5432"
    volumes:
      - data:/var/lib/postgresql  # from version 18, the image keeps its data in a subfolder of this one
    shm_size: 1gb  # a parallel index build needs at least maintenance_work_mem
    healthcheck:
      # Over TCP, because the server that the image starts for its first set-up listens only on a socket.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=postgres", "--dbname=cekfa"]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  data:
