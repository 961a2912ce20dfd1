//! The same scenarios on SQLite and on PostgreSQL.

mod accepting;
mod batch_workers;
mod beside_a_store;
mod consumers;
mod dead_letters;
mod finding;
mod latest;
#[cfg(feature = "metrics")]
mod metrics;
mod model;
mod observing;
mod options;
mod ordering;
mod pauses_and_limits;
mod recovery;
mod replay_and_erasure;
mod resends;
mod routing;
mod scheduling;
mod splitting;
#[cfg(feature = "sqlx-0_9")]
mod transactions;
mod workers;

on_both_databases![
    accepting::a_delivery_is_stored_whole_and_without_credentials,
    accepting::tenants_stay_apart,
    accepting::any_id_is_stored_safely,
    accepting::duplicates_are_stored_once_in_every_state,
    accepting::a_delivery_with_no_key_is_always_stored,
    accepting::a_finished_event_loses_its_body_and_later_its_id,
    accepting::listing_goes_by_pages,
    workers::workers_share_events_within_their_concurrency,
    workers::another_connections_event_is_picked_up_unasked,
    workers::a_long_handler_keeps_its_lease,
    workers::errors_back_off,
    workers::waiting_for_a_held_item_does_not_kill_an_event,
    workers::shutdown_finishes_what_runs_and_starts_no_more,
    workers::a_lapsed_attempt_is_due_at_once,
    dead_letters::every_kind_of_failure_ends_dead_with_its_error,
    dead_letters::requeue_and_redelivery_revive,
    dead_letters::purge_takes_only_the_dead,
    dead_letters::a_damaged_row_dies_alone,
    recovery::a_lock_that_outlasts_the_lease_repeats_nothing,
    recovery::suspects_hold_up_only_one_worker,
    recovery::a_lone_busy_worker_takes_turns_between_suspects_and_other_events,
    recovery::a_late_result_does_not_finish_a_revived_event,
    recovery::a_lapsed_suspect_of_another_worker_holds_nothing_back,
    recovery::deliveries_and_queries_go_on_during_a_bulk_change,
    options::a_retry_waits_for_work_that_outlives_a_timeout,
    options::an_idle_worker_can_leave_the_database_alone,
    finding::each_text_finds_itself_and_no_other,
    finding::the_parts_of_a_filter_combine,
    finding::pages_cross_a_gap_of_other_events,
    finding::an_entry_shows_its_recent_attempts,
    finding::the_backlog_is_what_is_due,
    finding::counts_tell_retrying_events_from_new_ones,
    finding::health_fails_while_no_delivery_can_be_stored,
    finding::a_url_opens_either_database,
    observing::hooks_hear_of_each_attempt_and_each_dead_letter,
    observing::an_unrouted_event_can_be_replayed_and_a_misfit_requeued,
    observing::a_duplicate_is_reported_as_one,
    observing::an_attempts_span_names_the_requests_trace,
    ordering::a_line_runs_one_at_a_time_and_in_order_across_workers,
    ordering::a_failure_holds_back_its_line_until_it_is_dead_or_erased,
    ordering::a_requeued_event_keeps_its_place_and_a_redelivered_one_goes_last,
    ordering::a_postponed_event_steps_aside_and_spends_no_attempt,
    ordering::an_event_that_is_postponed_for_its_whole_retention_is_dead,
    ordering::a_postponed_event_rejoins_a_busy_line_when_it_is_due,
    ordering::a_new_event_goes_before_one_that_is_postponed_to_a_later_time,
    ordering::an_order_function_that_panics_loses_no_event,
    replay_and_erasure::only_done_or_dead_events_with_a_body_are_replayed,
    replay_and_erasure::a_kept_body_goes_at_its_time_and_its_id_stays,
    replay_and_erasure::a_late_result_does_not_finish_a_replayed_event,
    replay_and_erasure::erasure_takes_a_tenants_events_in_every_state_for_good,
    replay_and_erasure::a_replay_that_can_only_be_a_mistake_is_an_error,
    replay_and_erasure::an_erased_event_holds_its_line_until_its_handler_ends,
    replay_and_erasure::an_erased_event_whose_worker_has_died_frees_its_line,
    replay_and_erasure::an_erased_key_is_forgotten_after_the_retention_time,
    routing::another_senders_events_wait_for_their_own_worker,
    routing::an_event_with_no_route_is_unrouted_until_it_is_replayed_or_resent,
    beside_a_store::what_a_store_has_finished_stays_finished,
    beside_a_store::a_store_before_the_inbox_does_not_keep_a_dead_letter_dead,
    resends::an_event_too_old_to_be_recognised_is_a_dead_letter,
    resends::each_signed_item_is_stored_once,
    resends::a_replay_cannot_change_a_body_that_is_not_signed,
    resends::a_retry_that_is_signed_afresh_is_a_duplicate_or_revives,
    scheduling::a_tenant_is_not_kept_behind_anothers_backlog,
    scheduling::more_tenants_than_a_page_all_get_a_turn_before_any_gets_a_third,
    scheduling::a_tenant_that_had_nothing_waiting_goes_before_thousands_that_have,
    scheduling::a_cap_keeps_places_free_for_other_tenants,
    scheduling::a_worker_can_take_only_some_events,
    scheduling::a_worker_for_single_events_finds_them_among_many,
    scheduling::running_until_idle_commits_all_and_takes_lapsed_events,
    scheduling::running_until_idle_deletes_expired_rows_before_it_returns,
    scheduling::a_run_with_a_time_limit_leaves_no_event_taken,
    scheduling::a_quick_worker_takes_no_more_than_it_has_places_for,
    scheduling::a_deadline_stops_handlers_and_hands_their_events_back,
    scheduling::an_idle_worker_runs_each_new_event_once,
    finding::missing_gives_the_ids_that_were_never_accepted,
    consumers::one_consumers_failure_neither_delays_nor_repeats_another,
    consumers::a_body_goes_when_the_last_consumer_has_finished,
    consumers::an_event_is_remembered_while_any_consumer_needs_it,
    consumers::a_new_consumer_is_given_the_kept_past_that_it_wants,
    consumers::an_event_that_no_consumer_wants_is_unrouted,
    consumers::a_consumer_with_jobs_is_removed_only_when_that_is_asked_for,
    consumers::a_removal_amid_deliveries_leaves_no_job,
    consumers::deleting_for_one_consumer_loses_nothing_of_another,
    consumers::a_page_never_splits_an_events_entries,
    consumers::mistakes_about_consumers_are_refused,
    consumers::work_that_runs_once_runs_once_for_each_consumer,
    pauses_and_limits::a_pause_holds_its_events_and_they_resume_in_order,
    pauses_and_limits::a_busy_worker_takes_nothing_after_a_pause,
    pauses_and_limits::waiting_does_not_count_as_postponing,
    pauses_and_limits::suspects_obey_pauses_and_limits,
    pauses_and_limits::five_workers_share_a_rate_and_each_tenants_places,
    pauses_and_limits::a_limit_blocks_only_its_own_events_until_it_is_cleared,
    pauses_and_limits::tenants_take_turns_at_a_shared_limit,
    pauses_and_limits::a_busy_consumer_does_not_keep_a_shared_place_for_ever,
    pauses_and_limits::a_worker_for_single_events_reads_past_those_that_are_held,
    pauses_and_limits::a_run_until_idle_outlasts_a_place_that_is_kept_for_another,
    pauses_and_limits::mistakes_about_pauses_and_limits_are_refused,
    latest::a_lower_version_never_runs_after_a_higher_one,
    latest::a_running_version_ends_first_and_is_not_retried,
    latest::a_dead_version_supersedes_nothing_and_each_consumer_has_its_own,
    latest::a_version_is_remembered_while_an_older_event_could_run,
    splitting::one_bad_click_is_one_dead_letter,
    splitting::an_item_has_its_exact_bytes_and_its_place_in_its_line,
    splitting::a_batch_is_stored_in_one_commit,
    splitting::a_batch_that_was_stored_whole_is_not_split_later,
    splitting::a_batch_that_was_split_is_known_as_a_whole,
    splitting::a_batch_of_too_many_items_is_kept_whole,
    batch_workers::a_failure_retries_only_its_own_event,
    batch_workers::a_batch_waits_until_it_is_full_or_its_time_is_up,
    batch_workers::an_event_that_breaks_its_batch_dies_alone,
    batch_workers::a_batch_has_one_event_of_a_line_and_none_that_is_damaged,
    model::all_parts_work_together,
];
