BEGIN TRANSACTION;
CREATE TABLE answers (question TEXT PRIMARY KEY, passed INTEGER NOT NULL, note TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE cases (
    run INTEGER NOT NULL,
    case_id TEXT NOT NULL,
    hash TEXT NOT NULL,
    category TEXT,
    holdout INTEGER NOT NULL,
    outcomes TEXT NOT NULL, -- of the planned trials: 1 passed, 0 failed, E error
    steps REAL,
    usd REAL,
    usd_per_success REAL,
    PRIMARY KEY (run, case_id)
) WITHOUT ROWID;
INSERT INTO "cases" VALUES(1,'late-parcel','190de0bb870967a7',NULL,0,'11',1.0,0.01,0.01);
CREATE TABLE reviews (
    run_id TEXT NOT NULL,
    case_id TEXT NOT NULL,
    trial INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (run_id, case_id, trial)
) WITHOUT ROWID;
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL UNIQUE,
    set_name TEXT NOT NULL,
    series TEXT, -- runs that can be compared: the set, or 'partial'. NULL is in no trend
    ran_at TEXT NOT NULL,
    git_sha TEXT,
    agent_model TEXT,
    verdict TEXT NOT NULL,
    pass_at_1 REAL,
    steps REAL, -- the median
    usd_per_success REAL,
    holdout_pass_at_1 REAL,
    tuned_pass_at_1 REAL,
    cases INTEGER
);
INSERT INTO "runs" VALUES(1,'20270105T190420_e0c6e3da','full','full','2027-01-05T19:04:20Z',NULL,'scripted','pass',1.0,1.0,0.01,NULL,NULL,1);
CREATE TABLE trials (
    run INTEGER NOT NULL,
    case_id TEXT NOT NULL,
    trial INTEGER NOT NULL,
    purpose TEXT NOT NULL,
    outcome TEXT NOT NULL,
    graded_by TEXT NOT NULL,
    reason TEXT NOT NULL,
    steps INTEGER,
    usd REAL,
    seconds REAL NOT NULL,
    PRIMARY KEY (run, case_id, trial)
) WITHOUT ROWID;
INSERT INTO "trials" VALUES(1,'late-parcel',0,'planned','pass','code','',1,0.01,0.0334);
INSERT INTO "trials" VALUES(1,'late-parcel',1,'planned','pass','code','',1,0.01,0.0461);
CREATE VIEW results AS
SELECT
    runs.run_id, ran_at, git_sha, agent_model, set_name, trials.case_id, trials.trial, purpose,
    coalesce(reviews.outcome, trials.outcome) = 'pass' AS passed,
    coalesce(reviews.outcome, trials.outcome) AS outcome,
    CASE WHEN reviews.outcome IS NULL THEN graded_by ELSE 'human' END AS graded_by,
    coalesce(reviews.reason, trials.reason) AS reason,
    trials.outcome AS run_outcome,
    trials.steps, usd, seconds
FROM runs
JOIN trials ON trials.run = runs.id
LEFT JOIN reviews ON (reviews.run_id, reviews.case_id, reviews.trial) = (runs.run_id, trials.case_id, trials.trial);
COMMIT;
PRAGMA user_version = 1;
