"""The private tables, as SQLAlchemy knows them. The migrations create them, and a test compares the two."""

from sqlalchemy import MetaData

metadata = MetaData(schema="cekfa_private")
