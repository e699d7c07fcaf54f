"""Work on the database as a whole.

migrate                brings the schema up to date
copying, sqlite_file   the move to PostgreSQL, and backups
purging                erases what people wrote
moving                 gives a channel's records to its new id
"""
