"""The database's tables. Each step makes the next format, so a new file and an old one end up alike."""

_STEPS = (
    """
    CREATE TABLE starts (number INTEGER PRIMARY KEY);
    CREATE TABLE devices (key TEXT PRIMARY KEY, expires_at REAL) WITHOUT ROWID;
    CREATE TABLE profiles (
        id TEXT PRIMARY KEY, device TEXT, name TEXT, avatar TEXT, terms TEXT, deleted INTEGER) WITHOUT ROWID;
    CREATE INDEX profiles_by_device ON profiles (device);
    CREATE TABLE rooms (id TEXT PRIMARY KEY, code TEXT, state BLOB);
    CREATE TABLE actions (
        room TEXT, hand INTEGER, move INTEGER, seat INTEGER, action BLOB, mover INTEGER,
        PRIMARY KEY (room, hand, move)) WITHOUT ROWID;
    CREATE TABLE hands (
        serial INTEGER PRIMARY KEY, room TEXT, hand INTEGER, record BLOB, UNIQUE (room, hand));
    CREATE TABLE placings (
        profile TEXT, game TEXT, serial INTEGER, room TEXT, hand INTEGER, finished_at REAL,
        seat INTEGER, place INTEGER, points INTEGER, players INTEGER,
        PRIMARY KEY (profile, game, serial)) WITHOUT ROWID;
    """,
    """
    ALTER TABLE profiles ADD COLUMN account TEXT;
    ALTER TABLE profiles ADD COLUMN number INTEGER DEFAULT 0;
    ALTER TABLE profiles ADD COLUMN public_id TEXT;
    ALTER TABLE profiles ADD COLUMN age_band TEXT;
    ALTER TABLE profiles ADD COLUMN play_with_others INTEGER DEFAULT 1;
    ALTER TABLE profiles ADD COLUMN invites TEXT DEFAULT 'anyone';
    ALTER TABLE profiles ADD COLUMN pin TEXT;
    CREATE INDEX profiles_by_account ON profiles (account) WHERE account IS NOT NULL;
    CREATE INDEX profiles_by_public_id ON profiles (public_id) WHERE public_id IS NOT NULL;
    CREATE TABLE accounts (
        id TEXT PRIMARY KEY, email TEXT UNIQUE, name TEXT, terms TEXT, password TEXT, pin TEXT,
        delete_after REAL) WITHOUT ROWID;
    CREATE TABLE misses (secret TEXT PRIMARY KEY, count INTEGER, locked_until REAL) WITHOUT ROWID;
    CREATE TABLE sessions (
        key TEXT PRIMARY KEY, expires_at REAL, account TEXT, profile TEXT, unlocked_until REAL,
        secure_until REAL) WITHOUT ROWID;
    CREATE INDEX sessions_by_account ON sessions (account);
    CREATE TABLE attempts (
        id TEXT PRIMARY KEY, email TEXT, name TEXT, terms TEXT, password TEXT, code TEXT, made_at REAL,
        tries_left INTEGER) WITHOUT ROWID;
    CREATE INDEX attempts_by_email ON attempts (email);
    CREATE TABLE mails (id TEXT UNIQUE, recipient TEXT, subject TEXT, text TEXT, sent_at REAL);
    CREATE INDEX mails_by_recipient ON mails (recipient);
    CREATE INDEX mails_by_time ON mails (sent_at);
    """,
)
FORMAT = len(_STEPS)


def upgrade_from(found: int) -> str:
    """The script is one transaction, so a kill in the middle leaves the old format whole."""
    return f"BEGIN; {''.join(_STEPS[found:])} PRAGMA user_version = {FORMAT}; COMMIT;"
