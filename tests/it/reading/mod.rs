//! Reading homes: links, findings, conversations, orchestrator folders and limits.
