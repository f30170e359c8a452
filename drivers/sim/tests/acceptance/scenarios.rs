//! One test for each file in `tests/scenarios`. Each file opens with what it shows.

use crate::replay::{check_scenario, in_repository, names_in};

const DIRECTORY: &str = "drivers/sim/tests/scenarios";

/// Takes each folder's files, sorted, with the number of steps that the engine is to refuse.
macro_rules! scenarios {
    ($($folder:ident { $($file:ident $((refusing $refusals:literal))?,)* })*) => {
        $(mod $folder {
            use super::*;

            $(#[test]
            fn $file() {
                let (folder, file) = (stringify!($folder), stringify!($file));
                let path = in_repository(&format!("{DIRECTORY}/{folder}/{file}.yaml"));
                check_scenario(&path, 0 $(+ $refusals)?);
            })*
        })*

        #[test]
        fn every_file_is_listed() {
            let directory = in_repository(DIRECTORY);
            assert_eq!(names_in(&directory), [$(stringify!($folder)),*]);
            $(assert_eq!(names_in(&directory.join(stringify!($folder))), [$(stringify!($file)),*]);)*
        }
    };
}

scenarios! {
    gangs {
        deserted_gang_gathers_again_for_late_members,
        evicted_gang_returns_whole,
        gang_above_a_configured_limit_is_rejected (refusing 2),
        gang_ends_with_its_last_placeholder,
        gang_that_is_found_running_again_can_fall_again,
        hard_gang_waits_for_its_largest_member,
        larger_member_costs_only_its_own_place,
        larger_member_waits_as_an_ordinary_ask,
        lost_member_is_replaced_alone_and_first,
        lost_placeholder_is_made_again,
        member_moves_to_a_node_that_suits_it,
        smaller_member_returns_the_difference,
        soft_timeout_lets_members_go_singly,
        surplus_members_are_ordinary_asks,
        task_groups_start_together,
        timeout_runs_only_at_the_head_of_the_line,
        two_gangs_start_one_after_the_other,
        unused_placeholders_are_freed_at_the_timeout,
        unused_placeholders_are_freed_on_completion,
    }
    preemption {
        asker_stops_at_its_guarantee_while_victims_stop,
        cool_down_only_stops_preempting_back,
        cpu_use_does_not_stop_a_gpu_reclaim,
        daemon_evicts_just_enough_on_its_node,
        fences_and_priorities_bound_the_search,
        freed_quota_is_held_for_the_asker,
        freed_room_is_held_however_slowly_victims_stop,
        gang_evicts_for_all_its_members_at_once,
        guarantees_in_different_resources_do_not_loop,
        hopeless_gang_evicts_nothing,
        ineligible_asks_do_not_use_up_the_attempts,
        one_victim_where_one_is_enough,
        priority_preempts_inside_a_queue_that_opts_in,
        queues_with_huge_guarantees_evict_nothing,
        queues_without_guarantees_evict_nothing,
        quota_cut_evicts_until_the_queue_complies,
        quota_cut_that_is_undone_evicts_nothing,
        rigid_app_goes_whole,
        rigid_app_is_spared_if_it_cannot_go_whole,
        small_guarantee_reclaims_from_a_large_task,
        victim_queue_keeps_its_guarantee,
        victim_queue_keeps_its_guaranteed_gpus,
        victims_go_in_order_of_what_they_cost,
    }
    quotas {
        app_cap_delays_and_never_rejects,
        missing_limit_is_no_limit,
        placement_rules_create_queues_from_templates (refusing 2),
        users_have_allowances_and_groups_share_one,
        zero_limit_forbids,
    }
    recovery {
        half_started_gang_is_completed_first,
        lowered_limit_blocks_only_new_work,
        running_work_is_kept_without_its_queue,
    }
    reload {
        leaf_that_becomes_a_parent_still_serves_its_apps,
        new_limits_count_what_already_runs,
        removed_queue_drains_under_its_old_limits,
        restored_queue_is_not_deleted (refusing 1),
    }
    reservations {
        gang_outlasts_long_jobs_without_estimates,
        gang_that_needs_a_services_room_reserves_nothing,
        impossible_work_reserves_nothing,
        large_ask_gathers_quota,
        required_node_ask_overrides_reservation_and_cordon,
        reservation_dies_with_its_node,
        reservation_lapses_without_progress,
        reservation_with_a_start_time_never_lapses,
        reservation_yields_to_a_higher_priority,
        room_the_holder_will_not_need_is_lent,
        shortest_estimate_is_backfilled_first,
        small_jobs_cannot_starve_a_large_one,
        waiting_gang_gathers_room_on_several_nodes,
    }
    sharing {
        ask_goes_where_its_queue_has_quota,
        burst_counts_at_once,
        gang_splits_its_charge_over_pools,
        guarantee_is_reclaimed_in_its_pool,
        guaranteed_room_is_taken_first,
        large_ask_gathers_quota_in_a_pool,
        overlapping_pools_are_both_charged,
        paused_queue_keeps_its_work_and_starts_none,
        preemptor_is_woken_when_protection_ends,
        recovered_work_keeps_its_start,
        relabelled_node_takes_its_use_along,
        team_that_filled_the_week_yields,
        user_is_remembered_between_apps,
        victim_that_ran_the_shortest_goes,
    }
}
