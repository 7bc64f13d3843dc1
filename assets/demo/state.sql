-- The tables of a Hermes 0.19 state.db, without its full-text index.
CREATE TABLE schema_version (version INTEGER NOT NULL);
CREATE TABLE sessions (id TEXT PRIMARY KEY, source TEXT NOT NULL, user_id TEXT, session_key TEXT, chat_id TEXT,
    chat_type TEXT, thread_id TEXT, display_name TEXT, origin_json TEXT, expiry_finalized INTEGER DEFAULT 0, model
    TEXT, model_config TEXT, system_prompt TEXT, parent_session_id TEXT REFERENCES sessions(id), started_at REAL NOT
    NULL, ended_at REAL, end_reason TEXT, message_count INTEGER DEFAULT 0, tool_call_count INTEGER DEFAULT 0,
    input_tokens INTEGER DEFAULT 0, output_tokens INTEGER DEFAULT 0, cache_read_tokens INTEGER DEFAULT 0,
    cache_write_tokens INTEGER DEFAULT 0, reasoning_tokens INTEGER DEFAULT 0, cwd TEXT, git_branch TEXT, git_repo_root
    TEXT, billing_provider TEXT, billing_base_url TEXT, billing_mode TEXT, estimated_cost_usd REAL, actual_cost_usd
    REAL, cost_status TEXT, cost_source TEXT, pricing_version TEXT, title TEXT, api_call_count INTEGER DEFAULT 0,
    handoff_state TEXT, handoff_platform TEXT, handoff_error TEXT, compression_failure_cooldown_until REAL,
    compression_failure_error TEXT, compression_fallback_streak INTEGER DEFAULT 0 NOT NULL, profile_name TEXT,
    rewind_count INTEGER DEFAULT 0 NOT NULL, archived INTEGER DEFAULT 0 NOT NULL);
CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT REFERENCES sessions(id) NOT NULL, role
    TEXT NOT NULL, content TEXT, tool_call_id TEXT, tool_calls TEXT, tool_name TEXT, effect_disposition TEXT,
    timestamp REAL NOT NULL, token_count INTEGER, finish_reason TEXT, reasoning TEXT, reasoning_content TEXT,
    reasoning_details TEXT, codex_reasoning_items TEXT, codex_message_items TEXT, platform_message_id TEXT, observed
    INTEGER DEFAULT 0, active INTEGER DEFAULT 1 NOT NULL, compacted INTEGER DEFAULT 0 NOT NULL, api_content TEXT);
CREATE TABLE session_model_usage (session_id TEXT REFERENCES sessions(id) ON DELETE CASCADE NOT NULL, model TEXT NOT
    NULL, billing_provider TEXT DEFAULT '' NOT NULL, billing_base_url TEXT DEFAULT '' NOT NULL, billing_mode TEXT
    DEFAULT '' NOT NULL, task TEXT DEFAULT '' NOT NULL, api_call_count INTEGER DEFAULT 0 NOT NULL, input_tokens
    INTEGER DEFAULT 0 NOT NULL, output_tokens INTEGER DEFAULT 0 NOT NULL, cache_read_tokens INTEGER DEFAULT 0 NOT
    NULL, cache_write_tokens INTEGER DEFAULT 0 NOT NULL, reasoning_tokens INTEGER DEFAULT 0 NOT NULL,
    estimated_cost_usd REAL DEFAULT 0 NOT NULL, actual_cost_usd REAL DEFAULT 0 NOT NULL, cost_status TEXT, cost_source
    TEXT, first_seen REAL, last_seen REAL, PRIMARY KEY (session_id, model, billing_provider, billing_base_url,
    billing_mode, task));
CREATE TABLE state_meta (key TEXT PRIMARY KEY, value TEXT);
CREATE TABLE gateway_routing (scope TEXT DEFAULT '' NOT NULL, session_key TEXT NOT NULL, entry_json TEXT NOT NULL,
    updated_at REAL NOT NULL, PRIMARY KEY (scope, session_key));
CREATE TABLE compression_locks (session_id TEXT PRIMARY KEY, holder TEXT NOT NULL, acquired_at REAL NOT NULL,
    expires_at REAL NOT NULL);
CREATE TABLE async_delegations (delegation_id TEXT PRIMARY KEY, origin_session TEXT NOT NULL, origin_ui_session_id
    TEXT DEFAULT '' NOT NULL, parent_session_id TEXT, state TEXT NOT NULL, dispatched_at REAL NOT NULL, completed_at
    REAL, updated_at REAL NOT NULL, event_json TEXT, result_json TEXT, delivery_state TEXT DEFAULT 'pending' NOT NULL,
    delivery_attempts INTEGER DEFAULT 0 NOT NULL, delivered_at REAL, owner_pid INTEGER, owner_started_at INTEGER,
    task_json TEXT, delivery_claim TEXT, delivery_claimed_at REAL);
CREATE TABLE delivery_obligations (obligation_id TEXT PRIMARY KEY, session_key TEXT NOT NULL, platform TEXT NOT NULL,
    chat_id TEXT NOT NULL, thread_id TEXT, content TEXT NOT NULL, state TEXT NOT NULL, attempts INTEGER DEFAULT 0 NOT
    NULL, created_at REAL NOT NULL, updated_at REAL NOT NULL, owner_pid INTEGER, owner_started_at INTEGER, last_error
    TEXT);
INSERT INTO schema_version VALUES (22);
