"""The way from each released format of the warehouse to the next."""

from bq_assets.warehouse.database import Database
from bq_assets.warehouse.state import State

FORMAT: State[int] = State("format_version", int, "0")

# Format 1 kept what a step computed as JSON beside its cache key. Format 2 keeps it in tables. What the
# commands read is moved there, so that they work before the next run has computed it all again. Format 2 also
# lists its tables, starting with those that could not be computed again if they were lost. Format 1 could not
# tell a direction that was declared higher from one that was left blank, as nearly all were.
_TO_FORMAT_2 = "".join(
    f"""CREATE TABLE internal.{metric} AS
    SELECT benchmark, unnest(json_transform(value, '{{"value": "DOUBLE", "low": "DOUBLE", "high": "DOUBLE",
        "reason": "VARCHAR", "notes": ["VARCHAR"], "resamples": ["DOUBLE"]}}'))
    FROM internal.products WHERE step = '{metric}';"""
    for metric in ("cbrc", "ds", "cad", "bqs")
) + (
    """CREATE TABLE internal.family_cads AS
    SELECT benchmark, unnest(map_keys(cads)) AS family, unnest(map_values(cads)) AS cad
    FROM (SELECT benchmark, value::JSON::MAP(VARCHAR, DOUBLE) AS cads FROM internal.products WHERE step = 'family_cad');
    CREATE TABLE internal.reliabilities AS
    SELECT benchmark, unnest(json_transform(value, '{"kendall": "DOUBLE", "pearson": "DOUBLE"}'))
    FROM internal.products WHERE step = 'reliability';
    CREATE TABLE internal.outlines AS
    SELECT benchmark, unnest(json_transform(value, '{"n_models": "INTEGER", "n_items": "INTEGER",
        "n_repeats": "DOUBLE", "n_missing": "INTEGER", "notes": ["VARCHAR"]}')),
        coalesce(starts_with(value::JSON ->> '$.notes[0]', 'Looks broken'), false) AS has_broken_run
    FROM internal.products WHERE step = 'scores';
    DROP TABLE internal.products;
    ALTER TABLE internal.drop_versions ADD COLUMN assumptions VARCHAR[][];
    ALTER TABLE internal.drop_versions ADD COLUMN file_id INTEGER;
    ALTER TABLE internal.drop_versions ADD COLUMN content_id INTEGER;
    ALTER TABLE internal.drop_versions ADD COLUMN outline VARCHAR;
    ALTER TABLE internal.drop_versions ADD COLUMN last_date TIMESTAMPTZ;
    ALTER TABLE internal.drop_versions ADD COLUMN has_undated_rows BOOLEAN;
    ALTER TABLE internal.drop_versions ADD COLUMN replaced_by INTEGER;
    ALTER TABLE internal.drop_versions
        ADD COLUMN withdrawn_parts STRUCT(benchmark VARCHAR, model VARCHAR, revision INTEGER)[];
    ALTER TABLE internal.drop_versions ADD COLUMN lacks_companions BOOLEAN DEFAULT false;
    ALTER TABLE internal.facts ADD COLUMN stored_with INTEGER;
    UPDATE internal.facts SET stored_with = drop_id;
    ALTER TABLE item_quality ADD COLUMN consensus_answer VARCHAR;
    ALTER TABLE item_quality ADD COLUMN consensus_share DOUBLE;
    COMMENT ON COLUMN item_quality.verdict IS
        'suspect_key, weaker_do_better, duplicate, never_solved, always_solved, strongest_fail, fine, or unknown.';
    COMMENT ON COLUMN item_quality.suspicion IS
        'From 0 to 1: the chance of a wrong key, or without answers an order. Null if unchecked.';
    COMMENT ON COLUMN item_quality.consensus_answer IS
        'The commonest answer; null without answers.';
    COMMENT ON COLUMN item_quality.consensus_share IS
        'The share of the models with a result that gave it; null without answers.';
    COMMENT ON COLUMN item_summary.n_suspect IS
        'Items with a suspect key; null without answers, or with too few results.';
    COMMENT ON COLUMN item_summary.ceiling_low IS
        'The low end of the ceiling''s interval: every suspect counts as a wrong key.';
    COMMENT ON COLUMN item_summary.ceiling_high IS
        'The high end of the ceiling''s interval: no wrong key was missed.';
    ALTER TABLE internal.sheet_runs ADD COLUMN reported_cost DOUBLE;
    UPDATE internal.sheets SET remarks = json_merge_patch(remarks, '{"lacks_trials": true}');
    ALTER TABLE internal.notices ADD COLUMN owner VARCHAR;
    ALTER TABLE internal.notices ADD COLUMN facts VARCHAR DEFAULT '{}';
    UPDATE internal.drop_versions AS own SET content_id = duplicate_of, last_date = path_date,
        has_undated_rows = path_date IS NULL,
        file_id = (SELECT min(id) FROM internal.drop_versions WHERE path = own.path);
    UPDATE internal.configs SET config = replace(config, '"higher_is_better":true', '"higher_is_better":null');
    INSERT INTO internal.state SELECT 'snapshot:quality', value FROM internal.state WHERE key = 'snapshot:results';
    INSERT INTO internal.state VALUES ('tables', '["quality_history", "cohort_history", "drift", "alerts",
        "internal.drop_versions", "internal.facts", "internal.fact_pages", "internal.snapshots",
        "internal.configs", "internal.notices"]');
    DELETE FROM internal.state WHERE key IN
        ('agreement_key', 'capability', 'leakage', 'cards', 'runs', 'past_day', 'folder_read')"""
)

# The SQL at position i takes format i + 1 to format i + 2. Changing a table adds one, and edits none.
# A new table needs none, since missing tables are created afterwards.
MIGRATIONS = [_TO_FORMAT_2]


def current_format() -> int:
    return len(MIGRATIONS) + 1


def migrate(db: Database, found: int) -> None:
    """Bring a warehouse of the format `found` to the current one."""
    for script in MIGRATIONS[found - 1 :]:
        db.execute(script)
    FORMAT.write(db, current_format())
