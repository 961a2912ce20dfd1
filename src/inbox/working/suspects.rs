//! Decides when a worker runs a suspect, which it does with no other event beside it.
//!
//! An idle worker just runs it. A busy one must first let its events end, and picks up nothing
//! meanwhile. So one worker reserves the suspect for that, and gives other events at least as much
//! time between two such pauses as the last pause took.

use std::time::Duration;

use tokio::time::Instant;

/// How long a worker waits for its events to end. It doubles each time that this is not enough.
const FIRST_TURN: Duration = Duration::from_secs(1);
const MAX_TURN: Duration = Duration::from_secs(3600);
/// The pause after a refusal, as a multiple of the time for which other events were stopped in vain.
const REFUSAL_PAUSE_FACTOR: u32 = 9;
const MAX_REFUSAL_PAUSE: Duration = Duration::from_secs(60);

pub(super) struct SuspectTurns {
    /// The suspect that may run next, by the latest poll.
    next: Option<i64>,
    phase: Phase,
    turn: Duration,
    last_refusal: Option<Refusal>,
}

/// A suspect that a pickup did not give, as when a limit holds it back.
#[derive(Clone, Copy)]
pub(super) struct Refusal {
    pub(super) suspect: i64,
    pub(super) retry_at: Instant,
    pub(super) is_for_rate: bool,
}

#[derive(Clone, Copy)]
enum Phase {
    /// Other events are picked up, until this time at least.
    Open {
        until: Instant,
    },
    Draining {
        since: Instant,
    },
    /// `since` is when the pickups stopped.
    Running {
        since: Instant,
    },
}

pub(super) enum Step {
    /// Reserve this suspect for this long.
    Reserve(i64, Duration),
    Run(i64),
}

impl SuspectTurns {
    pub(super) fn new() -> Self {
        Self {
            next: None,
            phase: Phase::Open { until: Instant::now() },
            turn: FIRST_TURN,
            last_refusal: None,
        }
    }

    pub(super) fn next(&self) -> Option<i64> {
        self.next
    }

    /// Chooses among `suspects`, so that one that was refused holds up no other. Returns how soon to
    /// choose again, if it must wait after a refusal.
    pub(super) fn choose(&mut self, suspects: impl Iterator<Item = i64>) -> Option<Duration> {
        let (refusal, now) = (self.last_refusal, Instant::now());
        let first = suspects.min_by_key(|id| (refusal.is_some_and(|it| *id <= it.suspect), *id));
        self.last_refusal = first.and(refusal);
        let wait = self.last_refusal.map(|it| it.retry_at - now).filter(|wait| !wait.is_zero());
        self.next = first.filter(|_| wait.is_none());
        if let (None, Phase::Draining { .. }) = (self.next, self.phase) {
            self.open_for(Duration::ZERO);
        }
        wait
    }

    pub(super) fn note_refusal(&mut self, mut refusal: Refusal) {
        if let Phase::Running { since } = self.phase {
            let pause = MAX_REFUSAL_PAUSE.min(since.elapsed() * REFUSAL_PAUSE_FACTOR);
            refusal.retry_at = refusal.retry_at.max(Instant::now() + pause);
        }
        self.last_refusal = Some(refusal);
    }

    /// Whether a suspect waits only for time to pass.
    pub(super) fn waits_for_rate(&self) -> bool {
        self.last_refusal.is_some_and(|refusal| refusal.is_for_rate)
    }

    pub(super) fn blocks_pickups(&self) -> bool {
        !matches!(self.phase, Phase::Open { .. })
    }

    /// When [`step`](Self::step) may give another answer although nothing has happened.
    pub(super) fn next_change(&self) -> Option<Instant> {
        match (self.next?, self.phase) {
            (_, Phase::Open { until }) => Some(until),
            (_, Phase::Draining { since }) => Some(since + self.turn),
            (_, Phase::Running { .. }) => None,
        }
    }

    pub(super) fn step(&mut self, is_idle: bool) -> Option<Step> {
        let (id, is_over) = (self.next?, self.next_change()? <= Instant::now());
        match self.phase {
            Phase::Draining { .. } if is_idle => return Some(Step::Run(id)),
            Phase::Open { .. } if is_over && is_idle => return Some(Step::Run(id)),
            Phase::Open { .. } if is_over => return Some(Step::Reserve(id, self.turn)),
            Phase::Draining { .. } if is_over => {
                self.open_for(self.turn);
                self.turn = MAX_TURN.min(self.turn * 2);
            }
            Phase::Open { .. } | Phase::Draining { .. } | Phase::Running { .. } => {}
        }
        None
    }

    pub(super) fn reserved(&mut self, has_succeeded: bool) {
        if has_succeeded {
            self.phase = Phase::Draining { since: Instant::now() };
        } else {
            self.open_for(FIRST_TURN);
        }
    }

    /// The run is over at once if another worker has taken the suspect.
    pub(super) fn begin_run(&mut self) {
        let since = if let Phase::Draining { since } = self.phase { since } else { Instant::now() };
        (self.next, self.phase) = (None, Phase::Running { since });
    }

    /// For a worker that holds nothing. Returns whether it has just run a suspect.
    pub(super) fn end_run(&mut self) -> bool {
        let Phase::Running { since } = self.phase else { return false };
        self.turn = FIRST_TURN;
        self.open_for(since.elapsed());
        true
    }

    fn open_for(&mut self, time: Duration) {
        self.phase = Phase::Open { until: Instant::now() + time };
    }
}
