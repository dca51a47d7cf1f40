// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

// These caps bound every loop, and let a set of seats fit in one number.
uint256 constant MAX_TRAINERS = 128;
uint256 constant MAX_VERIFIERS = 15;

// Raised whenever a client built for the previous contracts would misread these.
uint256 constant CONTRACTS_VERSION = 2;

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
    Suspended,
    Refused
}

/// Train and Aggregate repeat once a round. Certified and all that follow it are endings.
enum Phase {
    None,
    Proposed,
    Enrolling,
    Train,
    Aggregate,
    Review,
    Certified,
    Rejected,
    Expired,
    Cancelled
}

/// Why an update got its score, mildest first. Harmful is a strike, and what follows it punishes at once.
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

/// What no auditor may decide alone, unless it is the only one.
enum Change {
    AddAuditor,
    RemoveAuditor,
    SetTreasury,
    ReassignTask
}

/// What a member signs in a round. Contracts check the first three kinds, and only members read the others.
enum Kind {
    Update,
    Scores,
    Model,
    Receipt,
    Commitment,
    Ballot,
    Summary
}

/// A member is known for ever by the address with which it registered, whatever its key is now.
struct Participant {
    Admission admission;
    uint8 roles; // bit n stands for Role(n)
    int32 reputation;
    address key; // signs for it
    address recovery; // may replace a lost key, or is zero
    string name;
    string encryptionKey; // an age recipient
}

struct KeyOffer {
    address key;
    uint40 readyAt;
}

struct Invitation {
    uint8 roles;
    uint40 expiry;
    string name;
}

struct Motion {
    uint40 readyAt; // from then on, one backer is enough unless it is vetoed
    bool vetoed;
    address[] backers;
}

struct Hub {
    address operator;
    string url;
    bytes certificate; // DER, for members to pin; empty if an authority vouches for it
}

struct Policy {
    uint96 minRoundReward;
    uint96 minVerifierFee;
    uint96 minTrainerStake;
    uint96 minVerifierStake;
    uint96 minOwnerBond;
    uint8 minTrainers; // also the fewest readable updates that make a round count
    uint8 minVerifiers;
    int32 minReputation;
    uint32 minPhaseSeconds;
    uint32 reviewSeconds; // for an approval, a certification, an appeal and a ruling, each
    uint32 maxEpsilon; // thousandths; zero demands no differential privacy
    uint16 minQuality; // balanced accuracy or R squared, in ten-thousandths
    uint16 maxGroupGap; // in ten-thousandths
    uint16 minRobustness; // quality under perturbed inputs, in ten-thousandths
    bytes32 text; // CID digest, or zero
    uint16 maxErrorGap; // between groups, in the true or the false positive rate, in ten-thousandths
    uint16 maxSelectionGap; // between groups, in the share that the model selects
}

/// A task whose five amounts are all zero is unpaid.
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
    uint32 waitSeconds; // for absent members, after a deadline
    bool namesTrainers; // whether only those whom the owner has named may train
}

struct Approval {
    bytes32 sealedKey; // CID digest of the task's secret key, encrypted for owner, verifiers and auditors
    bytes32 verificationSet; // CID digest; encrypted for verifiers and auditors
    bytes32 certificationSet; // salted hash of rows that only auditors see
    string taskKey; // the age recipient for which trainers encrypt their updates
    bytes32 certificationCopy; // CID digest of those rows, encrypted for the auditors
}

/// What the auditor measured on the certification set, in ten-thousandths.
struct Measures {
    uint16 quality;
    uint16 groupGap;
    uint16 robustness;
    uint16 errorGap;
    uint16 selectionGap;
}

/// All that changes while a task runs. Seats.sol reads the sets of seats.
struct Progress {
    Phase phase;
    uint16 round; // round 0 only agrees on the initial model
    uint40 deadline;
    uint8 trainerQuorum;
    uint8 majority; // of the panel with which training started
    bool trained; // whether any round has changed the model
    uint128 feesDue; // verifiers whose ballots lay near the latest scores, and who have yet to endorse a model
    uint128 panel; // verifiers that have staked, and are not expelled
    uint128 eligible; // trainers that have staked, and are neither punished nor expelled
    uint128 enrolled; // those of them that have not left
    uint128 awaited; // those of them without whom a round cannot settle before its deadline
    uint128 returning; // those of them that will be awaited from a later round on
    uint128 accepted; // eligible trainers that have had an update accepted, and so may read the model
    bytes32 modelDigest; // SHA-256 of the standing model's plain weights
    bytes32 scoresHash; // of the latest Scores
}

struct Member {
    Role role;
    uint8 seat;
    bool staked;
    bool expelled;
    Standing standing;
    uint8 strikes;
    uint8 misses; // deadlines that the others waited out for it lately
    uint16 awaitedFrom; // the first round that may wait for it again
    uint16 paidRounds; // not yet added to its reputation
    uint40 caseDeadline; // to appeal if Punished, to rule if Appealed
    uint96 earned; // not yet withdrawn
}

struct Summary {
    address owner;
    address auditor; // zero until it is approved
    uint96 unspent;
    uint32 policyVersion;
    uint40 proposedAt;
    bytes32 codeHash;
    Terms terms;
    Approval approval;
    address[] trainers; // in seat order
    address[] verifiers;
}

/// The rest of a trainer's signed Update, whose CID is in its entry.
struct Accusation {
    uint64 size;
    bytes signature;
}

struct Scores {
    uint32 total; // a score earns its share of this; what the scores lack of it stays in escrow
    uint128 near; // verifiers whose ballots lie near these scores
    bytes32 messages; // CID digest of the signed messages from which they follow
    bytes packedEntries; // one for each update, in seat order; see Entries.sol
    Accusation[] accusations; // one for each entry that is Harmful or worse
}

struct Model {
    bytes32 digest;
    bytes32 cid;
}
