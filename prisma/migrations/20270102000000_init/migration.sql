-- The one clock. Tests replace it to move time.
CREATE FUNCTION kickoff_now() RETURNS timestamptz LANGUAGE sql STABLE AS 'SELECT statement_timestamp()';

-- Tables, as Prisma writes them.

CREATE TABLE "users" (
    "id" TEXT NOT NULL,
    "email" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "role" TEXT NOT NULL,
    "password_hash" TEXT,
    "sso_identity" TEXT,
    "groups" TEXT[] DEFAULT ARRAY[]::TEXT[],
    "sso_groups" TEXT[] DEFAULT ARRAY[]::TEXT[],
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),
    "signed_in_at" TIMESTAMPTZ(3),
    "disabled_at" TIMESTAMPTZ(3),

    CONSTRAINT "users_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "groups" (
    "name" TEXT NOT NULL,
    "description" TEXT NOT NULL DEFAULT '',

    CONSTRAINT "groups_pkey" PRIMARY KEY ("name")
);

CREATE TABLE "sessions" (
    "hash" TEXT NOT NULL,
    "user_id" TEXT NOT NULL,
    "expires_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "sessions_pkey" PRIMARY KEY ("hash")
);

CREATE TABLE "api_tokens" (
    "id" TEXT NOT NULL,
    "hash" TEXT NOT NULL,
    "hint" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "role" TEXT NOT NULL,
    "acts_as" TEXT,
    "user_id" TEXT,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),
    "expires_at" TIMESTAMPTZ(3),
    "used_at" TIMESTAMPTZ(3),

    CONSTRAINT "api_tokens_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "invitations" (
    "id" TEXT NOT NULL,
    "hash" TEXT NOT NULL,
    "kind" TEXT NOT NULL,
    "email" TEXT,
    "role" TEXT NOT NULL,
    "groups" TEXT[] DEFAULT ARRAY[]::TEXT[],
    "invited_by" TEXT NOT NULL,
    "expires_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "invitations_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "sign_in_attempts" (
    "key" TEXT NOT NULL,
    "count" INTEGER NOT NULL,
    "resets_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "sign_in_attempts_pkey" PRIMARY KEY ("key")
);

CREATE TABLE "audit_entries" (
    "id" BIGSERIAL NOT NULL,
    "at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),
    "actor_id" TEXT,
    "actor_name" TEXT NOT NULL,
    "action" TEXT NOT NULL,
    "subject" TEXT NOT NULL,
    "detail" TEXT,
    "words" TEXT[],

    CONSTRAINT "audit_entries_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "data_keys" (
    "id" SERIAL NOT NULL,
    "wrapped" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),

    CONSTRAINT "data_keys_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "secret_versions" (
    "name" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "sealed" TEXT,
    "created_by" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),

    CONSTRAINT "secret_versions_pkey" PRIMARY KEY ("name","version")
);

CREATE TABLE "settings" (
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,

    CONSTRAINT "settings_pkey" PRIMARY KEY ("key")
);

CREATE TABLE "seen_scopes" (
    "id" SERIAL NOT NULL,
    "playbook_id" TEXT NOT NULL,
    "scope" TEXT NOT NULL,
    "size" INTEGER NOT NULL DEFAULT 0,
    "changed_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),

    CONSTRAINT "seen_scopes_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "seen_keys" (
    "scope_id" INTEGER NOT NULL,
    "key" TEXT NOT NULL,
    "whole" TEXT,
    "run_id" UUID NOT NULL,
    "recorded_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),

    CONSTRAINT "seen_keys_pkey" PRIMARY KEY ("scope_id","key")
);

CREATE TABLE "cursors" (
    "playbook_id" TEXT NOT NULL,
    "trigger_id" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "sealed" TEXT,
    "as_of" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),
    "run_id" UUID,

    CONSTRAINT "cursors_pkey" PRIMARY KEY ("playbook_id","trigger_id")
);

CREATE TABLE "cursor_changes" (
    "id" SERIAL NOT NULL,
    "playbook_id" TEXT NOT NULL,
    "trigger_id" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "sealed" TEXT,
    "cause" TEXT NOT NULL,
    "run_id" UUID,
    "changed_by" TEXT,
    "at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),

    CONSTRAINT "cursor_changes_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "drafts" (
    "id" TEXT NOT NULL,
    "title" TEXT NOT NULL,
    "playbook_id" TEXT,
    "cloned_from" TEXT,
    "version" INTEGER NOT NULL,
    "errors" INTEGER NOT NULL,
    "wants" TEXT NOT NULL,
    "touched" TEXT[] DEFAULT ARRAY[]::TEXT[],
    "grant" TEXT,
    "asked_by" TEXT,
    "home_url" TEXT,
    "home_path" TEXT,
    "home_version" INTEGER NOT NULL DEFAULT 1,
    "status" TEXT NOT NULL DEFAULT 'editing',
    "saved_by" TEXT NOT NULL,
    "saved_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "drafts_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "draft_versions" (
    "draft_id" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "digest" TEXT NOT NULL,
    "manifest" TEXT NOT NULL,
    "errors" INTEGER NOT NULL,
    "restored_from" INTEGER,
    "granted_by" TEXT,
    "saved_by" TEXT NOT NULL,
    "saved_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "draft_versions_pkey" PRIMARY KEY ("draft_id","version")
);

CREATE TABLE "draft_blobs" (
    "draft_id" TEXT NOT NULL,
    "hash" TEXT NOT NULL,
    "bytes" BYTEA NOT NULL,

    CONSTRAINT "draft_blobs_pkey" PRIMARY KEY ("draft_id","hash")
);

CREATE TABLE "graduations" (
    "id" TEXT NOT NULL,
    "draft_id" TEXT NOT NULL,
    "url" TEXT NOT NULL,
    "base" TEXT NOT NULL,
    "base_default" BOOLEAN NOT NULL,
    "path" TEXT NOT NULL,
    "branch" TEXT NOT NULL,
    "state" TEXT NOT NULL DEFAULT 'starting',
    "version" INTEGER NOT NULL,
    "playbook_id" TEXT NOT NULL,
    "edits" TEXT NOT NULL DEFAULT '[]',
    "number" INTEGER,
    "request_url" TEXT,
    "import_id" TEXT,
    "proposed_by" TEXT NOT NULL,
    "proposed_by_id" TEXT,
    "trusted" BOOLEAN NOT NULL,
    "seen_rev" TEXT,
    "error" TEXT,
    "next_check_at" TIMESTAMPTZ(3),
    "busy_until" TIMESTAMPTZ(3),
    "pushed_at" TIMESTAMPTZ(3),

    CONSTRAINT "graduations_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "notices" (
    "id" BIGSERIAL NOT NULL,
    "kind" TEXT NOT NULL,
    "playbook_id" TEXT NOT NULL,
    "run_id" UUID,
    "message" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),

    CONSTRAINT "notices_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "notify_channels" (
    "id" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "sealed" TEXT NOT NULL,
    "kinds" TEXT[],
    "playbooks" TEXT[],
    "enabled" BOOLEAN NOT NULL DEFAULT true,
    "gather_until" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),

    CONSTRAINT "notify_channels_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "notice_groups" (
    "channel_id" TEXT NOT NULL,
    "kind" TEXT NOT NULL,
    "playbook_id" TEXT NOT NULL,
    "count" INTEGER NOT NULL,
    "run_id" UUID,
    "message" TEXT NOT NULL,
    "at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "notice_groups_pkey" PRIMARY KEY ("channel_id","kind","playbook_id")
);

CREATE TABLE "notify_messages" (
    "id" UUID NOT NULL,
    "channel_id" TEXT NOT NULL,
    "groups" TEXT NOT NULL,
    "owed_to" TEXT[] DEFAULT ARRAY[]::TEXT[],
    "status" TEXT NOT NULL DEFAULT 'pending',
    "attempts" INTEGER NOT NULL DEFAULT 0,
    "error" TEXT,
    "due_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),

    CONSTRAINT "notify_messages_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "failing_playbooks" (
    "playbook_id" TEXT NOT NULL,
    "run_id" UUID NOT NULL,
    "failed_at" TIMESTAMPTZ(3) NOT NULL,
    "look_from" UUID NOT NULL,

    CONSTRAINT "failing_playbooks_pkey" PRIMARY KEY ("playbook_id")
);

CREATE TABLE "pack_archives" (
    "digest" TEXT NOT NULL,
    "bytes" BYTEA NOT NULL,

    CONSTRAINT "pack_archives_pkey" PRIMARY KEY ("digest")
);

CREATE TABLE "revisions" (
    "id" TEXT NOT NULL,
    "playbook_id" TEXT NOT NULL,
    "label" TEXT NOT NULL,
    "pack_digest" TEXT NOT NULL,
    "title" TEXT NOT NULL,
    "compiled" TEXT NOT NULL,
    "schema_digest" TEXT NOT NULL,
    "grant" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),

    CONSTRAINT "revisions_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "playbooks" (
    "id" TEXT NOT NULL,
    "revision_id" TEXT NOT NULL,
    "problem" TEXT,
    "removed_at" TIMESTAMPTZ(3),
    "source_id" TEXT,
    "file" TEXT NOT NULL DEFAULT '',
    "held" BOOLEAN NOT NULL DEFAULT false,
    "view_groups" TEXT[] DEFAULT ARRAY[]::TEXT[],
    "launch_groups" TEXT[] DEFAULT ARRAY[]::TEXT[],
    "approve_groups" TEXT[] DEFAULT ARRAY[]::TEXT[],
    "trigger_max_cost" DOUBLE PRECISION,
    "trigger_max_time_ms" DOUBLE PRECISION,

    CONSTRAINT "playbooks_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "sources" (
    "id" TEXT NOT NULL,
    "repository" TEXT NOT NULL,
    "path" TEXT NOT NULL,
    "url" TEXT NOT NULL,
    "ref" TEXT NOT NULL DEFAULT '',
    "rev" TEXT,
    "generation" INTEGER NOT NULL DEFAULT 0,
    "follow" BOOLEAN NOT NULL DEFAULT false,
    "seen_rev" TEXT,
    "checking" BOOLEAN NOT NULL DEFAULT false,
    "checked_at" TIMESTAMPTZ(3),
    "check_error" TEXT,
    "next_check_at" TIMESTAMPTZ(3),
    "publisher" TEXT,
    "diagnostics" TEXT NOT NULL DEFAULT '[]',

    CONSTRAINT "sources_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "imports" (
    "id" TEXT NOT NULL,
    "source_id" TEXT NOT NULL,
    "url" TEXT NOT NULL,
    "ref" TEXT NOT NULL,
    "status" TEXT NOT NULL DEFAULT 'pending',
    "progress" TEXT NOT NULL DEFAULT 'queued',
    "attempts" INTEGER NOT NULL DEFAULT 0,
    "lease_until" TIMESTAMPTZ(3),
    "trusted" BOOLEAN NOT NULL,
    "automatic" BOOLEAN NOT NULL DEFAULT false,
    "rev" TEXT,
    "base_rev" TEXT,
    "generation" INTEGER,
    "changes" INTEGER NOT NULL DEFAULT 0,
    "error" TEXT,
    "findings" TEXT,
    "waits_for" TEXT,
    "proposed_by" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),
    "decided_by" TEXT,
    "decided_at" TIMESTAMPTZ(3),

    CONSTRAINT "imports_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "candidates" (
    "import_id" TEXT NOT NULL,
    "playbook_id" TEXT NOT NULL,
    "title" TEXT NOT NULL,
    "file" TEXT NOT NULL,
    "change" TEXT NOT NULL,
    "revision_id" TEXT,
    "base_revision_id" TEXT,
    "report" TEXT NOT NULL,

    CONSTRAINT "candidates_pkey" PRIMARY KEY ("import_id","playbook_id")
);

CREATE TABLE "pins" (
    "id" SERIAL NOT NULL,
    "playbook_id" TEXT NOT NULL,
    "source_id" TEXT NOT NULL,
    "file" TEXT NOT NULL,
    "revision_id" TEXT,
    "cause" TEXT NOT NULL,
    "import_id" TEXT,
    "pinned_by" TEXT NOT NULL,
    "pinned_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),

    CONSTRAINT "pins_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "git_credentials" (
    "id" TEXT NOT NULL,
    "prefix" TEXT NOT NULL,
    "forge" TEXT NOT NULL,
    "api_url" TEXT,
    "username" TEXT,
    "sealed_token" TEXT,
    "sealed_key" TEXT,
    "known_hosts" TEXT,
    "saved_by" TEXT NOT NULL,
    "saved_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),

    CONSTRAINT "git_credentials_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "runs" (
    "id" UUID NOT NULL,
    "playbook_id" TEXT NOT NULL,
    "revision_id" TEXT NOT NULL,
    "trial" TEXT,
    "trigger_kind" TEXT,
    "trigger_id" TEXT,
    "fire_id" UUID,
    "launched_by" TEXT NOT NULL,
    "launched_by_id" TEXT,
    "launched_by_role" TEXT,
    "idempotency_key" TEXT,
    "trace_parent" TEXT,
    "parent_run_id" UUID,
    "ancestors" UUID[] DEFAULT ARRAY[]::UUID[],
    "limited_by" TEXT[] DEFAULT ARRAY[]::TEXT[],
    "inputs" TEXT NOT NULL,
    "sealed_inputs" TEXT,
    "max_cost" DOUBLE PRECISION NOT NULL,
    "max_time_ms" DOUBLE PRECISION NOT NULL,
    "status" TEXT NOT NULL,
    "outcome" TEXT,
    "waiting_for" TEXT,
    "result" TEXT,
    "sealed_result" TEXT,
    "error" TEXT,
    "cost" DOUBLE PRECISION NOT NULL DEFAULT 0,
    "budget_used" DOUBLE PRECISION NOT NULL DEFAULT 0,
    "active_ms" DOUBLE PRECISION NOT NULL DEFAULT 0,
    "lock_key" TEXT,
    "seen_scope" TEXT,
    "scope_lock" TEXT,
    "holds_locks" BOOLEAN NOT NULL DEFAULT false,
    "records_seen" BOOLEAN NOT NULL DEFAULT false,
    "cursor_from" TEXT,
    "worker_id" TEXT,
    "lease" INTEGER NOT NULL DEFAULT 0,
    "wakes" INTEGER NOT NULL DEFAULT 0,
    "event_seq" INTEGER NOT NULL DEFAULT 1,
    "checkpoint" TEXT,
    "resumes" INTEGER NOT NULL DEFAULT 0,
    "cancel_reason" TEXT,
    "takeovers" INTEGER NOT NULL DEFAULT 0,
    "passed_at_takeover" INTEGER NOT NULL DEFAULT 0,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),
    "started_at" TIMESTAMPTZ(3),
    "finished_at" TIMESTAMPTZ(3),

    CONSTRAINT "runs_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "run_steps" (
    "run_id" UUID NOT NULL,
    "key" TEXT NOT NULL,
    "seq" INTEGER NOT NULL,
    "step_id" TEXT NOT NULL,
    "item_key" TEXT,
    "parent_key" TEXT,
    "status" TEXT NOT NULL,
    "attempt" INTEGER NOT NULL,
    "output" TEXT NOT NULL,
    "error" TEXT,
    "detail" TEXT NOT NULL,
    "sealed" TEXT,
    "cost" DOUBLE PRECISION NOT NULL,
    "started_at" TIMESTAMPTZ(3),
    "finished_at" TIMESTAMPTZ(3),

    CONSTRAINT "run_steps_pkey" PRIMARY KEY ("run_id","key")
);

CREATE TABLE "run_events" (
    "run_id" UUID NOT NULL,
    "seq" INTEGER NOT NULL,
    "at" TIMESTAMPTZ(3) NOT NULL,
    "kind" TEXT NOT NULL,
    "step_key" TEXT,
    "data" TEXT NOT NULL,

    CONSTRAINT "run_events_pkey" PRIMARY KEY ("run_id","seq")
);

CREATE TABLE "approvals" (
    "run_id" UUID NOT NULL,
    "token" TEXT NOT NULL,
    "playbook_id" TEXT NOT NULL,
    "step_key" TEXT NOT NULL,
    "step_id" TEXT NOT NULL,
    "message" TEXT NOT NULL,
    "approvers" TEXT[],
    "allow_self" BOOLEAN NOT NULL,
    "input_schema" TEXT,
    "status" TEXT NOT NULL DEFAULT 'pending',
    "decided_by" TEXT,
    "comment" TEXT,
    "sealed_inputs" TEXT,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),
    "expires_at" TIMESTAMPTZ(3) NOT NULL,
    "decided_at" TIMESTAMPTZ(3),

    CONSTRAINT "approvals_pkey" PRIMARY KEY ("run_id","token")
);

CREATE TABLE "workers" (
    "id" TEXT NOT NULL,
    "hostname" TEXT NOT NULL,
    "pid" INTEGER NOT NULL,
    "active_runs" INTEGER NOT NULL,
    "started_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),
    "heartbeat_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "workers_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "one_shots" (
    "id" UUID NOT NULL,
    "playbook_id" TEXT NOT NULL,
    "status" TEXT NOT NULL,
    "reason" TEXT,
    "run_id" UUID,
    "inputs" TEXT NOT NULL,
    "masked_inputs" TEXT[] DEFAULT ARRAY[]::TEXT[],
    "sealed_inputs" TEXT,
    "max_cost" DOUBLE PRECISION NOT NULL,
    "max_time_ms" DOUBLE PRECISION NOT NULL,
    "advance_dedupe" BOOLEAN NOT NULL,
    "fire_at" TIMESTAMPTZ(3) NOT NULL,
    "timezone" TEXT,
    "creator_id" TEXT,
    "creator_name" TEXT NOT NULL,
    "creator_role" TEXT,
    "idempotency_key" TEXT,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),

    CONSTRAINT "one_shots_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "ssh_targets" (
    "name" TEXT NOT NULL,
    "hosts" TEXT[],
    "port" INTEGER NOT NULL,
    "user" TEXT NOT NULL,
    "key_secret" TEXT NOT NULL,
    "pinned_keys" TEXT[],
    "trust_on_first_use" BOOLEAN NOT NULL,
    "updated_by" TEXT NOT NULL,
    "updated_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),

    CONSTRAINT "ssh_targets_pkey" PRIMARY KEY ("name")
);

CREATE TABLE "learned_host_keys" (
    "target_name" TEXT NOT NULL,
    "host" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "learned_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),

    CONSTRAINT "learned_host_keys_pkey" PRIMARY KEY ("target_name","host")
);

CREATE TABLE "model_prices" (
    "model" TEXT NOT NULL,
    "input" DOUBLE PRECISION NOT NULL,
    "output" DOUBLE PRECISION NOT NULL,
    "updated_by" TEXT NOT NULL,
    "updated_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),

    CONSTRAINT "model_prices_pkey" PRIMARY KEY ("model")
);

CREATE TABLE "triggers" (
    "serial" SERIAL NOT NULL,
    "playbook_id" TEXT NOT NULL,
    "trigger_id" TEXT NOT NULL,
    "kind" TEXT NOT NULL,
    "spec" TEXT NOT NULL,
    "path" TEXT,
    "secrets" TEXT[] DEFAULT ARRAY[]::TEXT[],
    "version" INTEGER NOT NULL DEFAULT 0,
    "state" TEXT,
    "next_due_at" TIMESTAMPTZ(3),
    "drain_at" TIMESTAMPTZ(3),
    "paused_by" TEXT,
    "paused_until" TIMESTAMPTZ(3),
    "pause_reason" TEXT,
    "failures" INTEGER NOT NULL DEFAULT 0,
    "problem" TEXT,
    "name" TEXT,
    "inputs" TEXT,
    "sealed_inputs" TEXT,
    "max_cost" DOUBLE PRECISION,
    "max_time_ms" DOUBLE PRECISION,
    "editor_id" TEXT,
    "editor_name" TEXT,
    "editor_role" TEXT,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT kickoff_now(),

    CONSTRAINT "triggers_pkey" PRIMARY KEY ("serial")
);

CREATE TABLE "poll_snapshots" (
    "serial" INTEGER NOT NULL,
    "items" TEXT NOT NULL,
    "polled_at" TIMESTAMPTZ(3) NOT NULL,
    "is_list" BOOLEAN NOT NULL,
    "gap" TEXT,

    CONSTRAINT "poll_snapshots_pkey" PRIMARY KEY ("serial")
);

CREATE TABLE "deliveries" (
    "id" UUID NOT NULL,
    "at" TIMESTAMPTZ(3) NOT NULL,
    "kind" TEXT NOT NULL,
    "playbook_id" TEXT,
    "trigger_id" TEXT,
    "summary" TEXT,
    "outcome" TEXT NOT NULL,
    "reason" TEXT,
    "run_id" UUID,
    "fired_by" TEXT,
    "replay_of" UUID,
    "dedupe_key" TEXT,
    "headers" TEXT,
    "payload" TEXT,
    "sealed" TEXT,
    "bytes" INTEGER,

    CONSTRAINT "deliveries_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "delivery_keys" (
    "serial" INTEGER NOT NULL,
    "key" TEXT NOT NULL,
    "delivery_id" UUID NOT NULL,
    "run_id" UUID,
    "starts_at" TEXT,
    "used_at" TIMESTAMPTZ(3) NOT NULL,
    "seen_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "delivery_keys_pkey" PRIMARY KEY ("serial","key")
);

CREATE TABLE "counters" (
    "name" TEXT NOT NULL,
    "label" TEXT NOT NULL,
    "slot" INTEGER NOT NULL,
    "count" DOUBLE PRECISION NOT NULL,
    "sum" DOUBLE PRECISION NOT NULL,

    CONSTRAINT "counters_pkey" PRIMARY KEY ("name","label","slot")
);

CREATE UNIQUE INDEX "users_email_key" ON "users"("email");

CREATE UNIQUE INDEX "users_sso_identity_key" ON "users"("sso_identity");

CREATE INDEX "sessions_user_id_idx" ON "sessions"("user_id");

CREATE UNIQUE INDEX "api_tokens_hash_key" ON "api_tokens"("hash");

CREATE INDEX "api_tokens_user_id_idx" ON "api_tokens"("user_id");

CREATE UNIQUE INDEX "invitations_hash_key" ON "invitations"("hash");

CREATE INDEX "sign_in_attempts_resets_at_idx" ON "sign_in_attempts"("resets_at");

CREATE INDEX "audit_entries_words_idx" ON "audit_entries" USING GIN ("words");

CREATE INDEX "audit_entries_at_idx" ON "audit_entries"("at");

CREATE UNIQUE INDEX "seen_scopes_playbook_id_scope_key" ON "seen_scopes"("playbook_id", "scope");

CREATE INDEX "cursor_changes_playbook_id_trigger_id_id_idx" ON "cursor_changes"("playbook_id", "trigger_id", "id");

CREATE INDEX "drafts_status_id_idx" ON "drafts"("status", "id");

CREATE INDEX "draft_versions_draft_id_digest_idx" ON "draft_versions"("draft_id", "digest");

CREATE INDEX "graduations_draft_id_id_idx" ON "graduations"("draft_id", "id");

CREATE INDEX "graduations_next_check_at_idx" ON "graduations"("next_check_at");

CREATE INDEX "graduations_state_idx" ON "graduations"("state");

CREATE UNIQUE INDEX "notify_channels_name_key" ON "notify_channels"("name");

CREATE INDEX "notify_messages_channel_id_id_idx" ON "notify_messages"("channel_id", "id");

CREATE INDEX "notify_messages_pending_idx" ON "notify_messages"("channel_id") WHERE (status = 'pending'::text);

CREATE INDEX "playbooks_source_id_idx" ON "playbooks"("source_id");

CREATE INDEX "sources_next_check_at_idx" ON "sources"("next_check_at");

CREATE UNIQUE INDEX "sources_repository_path_key" ON "sources"("repository", "path");

CREATE INDEX "imports_source_id_id_idx" ON "imports"("source_id", "id");

CREATE INDEX "imports_pending_idx" ON "imports"("id") WHERE (status = 'pending'::text);

CREATE INDEX "pins_playbook_id_id_idx" ON "pins"("playbook_id", "id");

CREATE UNIQUE INDEX "git_credentials_prefix_key" ON "git_credentials"("prefix");

CREATE INDEX "runs_playbook_id_id_limited_by_idx" ON "runs"("playbook_id", "id", "limited_by");

CREATE INDEX "runs_by_hand_idx" ON "runs"("id") WHERE ((trigger_id IS NULL) AND (parent_run_id IS NULL));

CREATE INDEX "runs_trigger_id_id_playbook_id_limited_by_idx" ON "runs"("trigger_id", "id", "playbook_id", "limited_by") WHERE (trigger_id IS NOT NULL);

CREATE INDEX "runs_outcome_id_playbook_id_limited_by_idx" ON "runs"("outcome", "id", "playbook_id", "limited_by") WHERE (outcome IS NOT NULL);

CREATE INDEX "runs_unfinished_idx" ON "runs"("playbook_id", "trigger_id") WHERE (outcome IS NULL);

CREATE INDEX "runs_lock_queue_idx" ON "runs"("lock_key", "id") WHERE ((lock_key IS NOT NULL) AND (outcome IS NULL));

CREATE INDEX "runs_lock_history_idx" ON "runs"("lock_key", "finished_at") WHERE ((lock_key IS NOT NULL) AND holds_locks);

CREATE INDEX "runs_scope_lock_id_idx" ON "runs"("scope_lock", "id") WHERE ((scope_lock IS NOT NULL) AND (outcome IS NULL));

CREATE INDEX "runs_parent_run_id_idx" ON "runs"("parent_run_id") WHERE (parent_run_id IS NOT NULL);

CREATE UNIQUE INDEX "runs_idempotency_key_key" ON "runs"("idempotency_key") WHERE (idempotency_key IS NOT NULL);

CREATE INDEX "approvals_status_created_at_idx" ON "approvals"("status", "created_at");

CREATE INDEX "one_shots_playbook_id_id_idx" ON "one_shots"("playbook_id", "id");

CREATE INDEX "one_shots_status_id_idx" ON "one_shots"("status", "id");

CREATE INDEX "one_shots_fire_at_idx" ON "one_shots"("fire_at") WHERE (status = 'pending'::text);

CREATE INDEX "one_shots_pending_idx" ON "one_shots"("playbook_id") WHERE (status = 'pending'::text);

CREATE UNIQUE INDEX "one_shots_idempotency_key_key" ON "one_shots"("idempotency_key") WHERE (idempotency_key IS NOT NULL);

CREATE INDEX "triggers_trigger_id_idx" ON "triggers"("trigger_id");

CREATE INDEX "triggers_kind_next_due_at_idx" ON "triggers"("kind", "next_due_at") WHERE (next_due_at IS NOT NULL);

CREATE INDEX "triggers_drain_at_idx" ON "triggers"("drain_at") WHERE (drain_at IS NOT NULL);

CREATE UNIQUE INDEX "triggers_playbook_id_trigger_id_key" ON "triggers"("playbook_id", "trigger_id");

CREATE UNIQUE INDEX "triggers_path_key" ON "triggers"("path") WHERE (path IS NOT NULL);

CREATE INDEX "deliveries_playbook_id_id_idx" ON "deliveries"("playbook_id", "id");

CREATE INDEX "deliveries_playbook_id_trigger_id_id_idx" ON "deliveries"("playbook_id", "trigger_id", "id");

CREATE INDEX "deliveries_outcome_id_idx" ON "deliveries"("outcome", "id") WHERE (outcome <> 'enqueued'::text);

CREATE INDEX "deliveries_deferred_idx" ON "deliveries"("playbook_id", "trigger_id", "id") WHERE (outcome = 'deferred'::text);

CREATE INDEX "deliveries_id_bytes_idx" ON "deliveries"("id", "bytes") WHERE (bytes IS NOT NULL);

CREATE INDEX "delivery_keys_seen_at_idx" ON "delivery_keys"("seen_at");

ALTER TABLE "sessions" ADD CONSTRAINT "sessions_user_id_fkey" FOREIGN KEY ("user_id") REFERENCES "users"("id") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "api_tokens" ADD CONSTRAINT "api_tokens_user_id_fkey" FOREIGN KEY ("user_id") REFERENCES "users"("id") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "draft_versions" ADD CONSTRAINT "draft_versions_draft_id_fkey" FOREIGN KEY ("draft_id") REFERENCES "drafts"("id") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "draft_blobs" ADD CONSTRAINT "draft_blobs_draft_id_fkey" FOREIGN KEY ("draft_id") REFERENCES "drafts"("id") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "graduations" ADD CONSTRAINT "graduations_draft_id_fkey" FOREIGN KEY ("draft_id") REFERENCES "drafts"("id") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "notice_groups" ADD CONSTRAINT "notice_groups_channel_id_fkey" FOREIGN KEY ("channel_id") REFERENCES "notify_channels"("id") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "notify_messages" ADD CONSTRAINT "notify_messages_channel_id_fkey" FOREIGN KEY ("channel_id") REFERENCES "notify_channels"("id") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "playbooks" ADD CONSTRAINT "playbooks_revision_id_fkey" FOREIGN KEY ("revision_id") REFERENCES "revisions"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

ALTER TABLE "imports" ADD CONSTRAINT "imports_source_id_fkey" FOREIGN KEY ("source_id") REFERENCES "sources"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

ALTER TABLE "candidates" ADD CONSTRAINT "candidates_import_id_fkey" FOREIGN KEY ("import_id") REFERENCES "imports"("id") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "learned_host_keys" ADD CONSTRAINT "learned_host_keys_target_name_fkey" FOREIGN KEY ("target_name") REFERENCES "ssh_targets"("name") ON DELETE CASCADE ON UPDATE CASCADE;

ALTER TABLE "poll_snapshots" ADD CONSTRAINT "poll_snapshots_serial_fkey" FOREIGN KEY ("serial") REFERENCES "triggers"("serial") ON DELETE CASCADE ON UPDATE CASCADE;

-- What Prisma cannot express.

ALTER TABLE "runs" ADD CONSTRAINT "runs_final_state" CHECK (
    CASE WHEN "status" IN ('queued', 'claimed', 'running', 'waiting')
        THEN "outcome" IS NULL AND "finished_at" IS NULL
        ELSE "outcome" IS NOT DISTINCT FROM "status" AND "finished_at" IS NOT NULL
    END
);

-- Room on each page lets a run in progress be updated in place.
ALTER TABLE "runs" SET (fillfactor = 60);
ALTER TABLE "run_steps" SET (fillfactor = 80);

-- LZ4 compresses several times faster than the default. A server that was built without it keeps the default.
DO $$ BEGIN
    ALTER TABLE "runs" ALTER "inputs" SET COMPRESSION lz4, ALTER "result" SET COMPRESSION lz4;
    ALTER TABLE "run_steps" ALTER "output" SET COMPRESSION lz4;
    ALTER TABLE "run_events" ALTER "data" SET COMPRESSION lz4;
    ALTER TABLE "deliveries" ALTER "payload" SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;
