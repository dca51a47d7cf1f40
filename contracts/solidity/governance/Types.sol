// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

// Each roster is a bitmap, so these caps bound every loop.
uint256 constant MAX_TRAINERS = 128;
uint256 constant MAX_VERIFIERS = 15;

// Raised whenever a client built for the previous contracts would misread these.
uint256 constant CONTRACTS_VERSION = 1;

enum Role {
    None,
    Owner,
    Trainer,
    Verifier,
    Auditor
}

enum Admission {
    Unknown,
    Requested,
    Admitted,
    Suspended
}

/// Train to Aggregate repeat once a round. Certified and all that follow it are endings.
enum Phase {
    None,
    Proposed,
    Enrolling,
    Train,
    Commit,
    Reveal,
    Aggregate,
    Review,
    Certified,
    Rejected,
    Expired
}

/// Why an update got its score, mildest first. Harmful is a strike; what follows it is a flag.
enum Reason {
    Accepted,
    Unavailable,
    NoWork,
    Opposed,
    Duplicate,
    UnusualInputs,
    Unhelpful,
    Harmful,
    Poisoned,
    Malformed
}

enum Standing {
    Good,
    Punished,
    Appealed,
    Slashed
}

struct Participant {
    Admission admission;
    uint8 roles; // bit n stands for Role(n)
    int32 reputation;
    string name;
    string encryptionKey; // an age recipient
}

struct Policy {
    uint96 minRoundReward;
    uint96 minVerifierFee;
    uint96 minTrainerStake;
    uint96 minVerifierStake;
    uint96 minOwnerBond;
    uint8 minTrainers; // also the fewest updates that make a round count
    uint8 minVerifiers;
    int32 minReputation;
    uint32 minPhaseSeconds;
    uint32 reviewSeconds; // for an approval, a certification, an appeal and a ruling, each
    uint32 maxEpsilon; // thousandths; zero demands no differential privacy
    uint16 minQuality; // balanced accuracy or R squared, in ten-thousandths
    uint16 maxGroupGap; // in ten-thousandths
    uint16 minRobustness; // quality under perturbed inputs, in ten-thousandths
    bytes32 text; // CID digest, or zero
}

struct Terms {
    bytes32 spec; // CID digest of the purpose, schema, model and recipe
    uint96 roundReward; // shared among the trainers by score
    uint96 verifierFee; // for each verifier and round
    uint16 rounds;
    uint8 verifiers;
    uint8 trainersToStart;
    uint32 phaseSeconds;
    uint96 trainerStake;
    uint96 verifierStake;
    uint32 enrolSeconds;
    uint32 epsilon; // thousandths; zero promises no differential privacy
    uint96 ownerBond;
}

struct Approval {
    bytes32 sealedKey; // CID digest of the task's secret key, encrypted for owner, verifiers and auditor
    bytes32 verificationSet; // CID digest; encrypted for verifiers and auditor
    bytes32 certificationSet; // salted hash of rows that only the auditor sees
    string taskKey; // the age recipient for which trainers encrypt their updates
}

/// What the auditor measured on the certification set, in ten-thousandths.
struct Measures {
    uint16 quality;
    uint16 groupGap;
    uint16 robustness;
}

/// The first slot holds all that a submission changes, which keeps the commonest transaction cheap.
struct Progress {
    Phase phase;
    uint16 round; // round 0 only agrees on the initial model
    uint40 deadline;
    uint32 phaseSeconds;
    uint8 trainerQuorum;
    uint8 majority; // of the panel
    uint8 voidRounds; // in a row
    uint8 acted; // how many have acted in this phase
    uint128 awaited; // seats, of trainers or verifiers as the phase has it, that may still act
    // second slot
    uint128 roster; // trainers for whom the standing model was encrypted
    uint16 panel; // verifiers that have staked
    uint16 attending; // verifiers that have not missed a deadline since they last accepted
    bool scored; // whether this round reached a verdict
    bool posted; // whether the owner has posted this round's model
    uint40 aggregateBlock; // where the latest Aggregate phase began
    uint40 modelBlock; // from this block on, the logs hold the standing model and the whole current round
    // third slot
    uint128 enrolled; // trainers that will be on the next roster
    uint128 submitted; // trainers whose updates this round judges
    // fourth slot
    bytes32 modelDigest; // SHA-256 of the standing model's plain weights
}

struct Member {
    Role role;
    uint8 seat;
    bool staked;
    Standing standing;
    uint8 strikes;
    uint16 paidRounds; // not yet added to its reputation
    uint40 caseDeadline; // to appeal if Punished, to rule if Appealed
    uint96 earned; // not yet withdrawn
}
