// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IDecisionModel} from "../decision/IDecisionModel.sol";

/// @notice Tables that nobody can alter: public ones in this contract's logs, private ones by a salted commitment.
/// @dev It holds no money. Chunks and records are each chained as head = keccak256(head, keccak256(item)).
contract Datasets {
    struct Dataset {
        address owner;
        uint32 chunks; // zero for a private table
        uint32 chunksStored;
        uint32 records;
        bytes32 commitment; // SHA-256 of a public file; salted for a private one
        bytes32 content; // the head of all the chunks, or the CID digest of the encrypted file
        bytes32 numbers; // commits to the table's packed numbers; see Regression.sol
        bytes32 storedHead;
        bytes32 recordsHead;
        IDecisionModel screen;
        uint40 createdBlock;
        uint16 width; // of a record; zero if the table takes none
    }

    /// @notice Datasets count from 1.
    uint256 public count;
    /// @notice Lets an interrupted upload find its dataset.
    mapping(address owner => mapping(bytes32 content => uint256 id)) public idOf;
    /// @notice Each dataset's record.
    mapping(uint256 id => Dataset) public datasets;

    /// @param suffix Of the file's name, which says how to parse it.
    event Created(uint256 indexed id, address owner, string suffix);
    event ChunkStored(uint256 indexed id, bytes chunk);
    event ScreenSet(uint256 indexed id, IDecisionModel screen);
    event RecordAppended(uint256 indexed id, int256[] record);

    /// @notice Only {owner}, who put this dataset, may do this.
    error NotOwner(address owner);
    /// @notice The dataset expects chunk {expected}.
    error WrongChunk(uint256 expected);
    /// @notice The chunks are not those to which the dataset committed.
    error WrongContent();
    /// @notice A record of this dataset has {width} numbers; only a public table of numbers alone takes records.
    error WrongWidth(uint256 width);
    /// @notice The dataset's screen takes this record for poisoned.
    error RecordRefused();

    /// @notice Commits to a table. A public one's chunks then follow through `store`.
    function create(
        bytes32 commitment,
        bytes32 content,
        bytes32 numbers,
        uint32 chunks,
        uint16 width,
        string calldata suffix
    ) external returns (uint256 id) {
        Dataset storage dataset = datasets[id = idOf[msg.sender][content] = ++count];
        (dataset.owner, dataset.chunks, dataset.width) = (msg.sender, chunks, width);
        (dataset.commitment, dataset.content, dataset.numbers) = (commitment, content, numbers);
        dataset.createdBlock = uint40(block.number);
        emit Created(id, msg.sender, suffix);
    }

    /// @notice Writes the next part of a public table to the chain, for ever.
    function store(uint256 id, uint256 index, bytes calldata chunk) external {
        Dataset storage dataset = _own(id);
        require(index == dataset.chunksStored && index < dataset.chunks, WrongChunk(dataset.chunksStored));
        dataset.storedHead = keccak256(abi.encode(dataset.storedHead, keccak256(chunk)));
        require(++dataset.chunksStored < dataset.chunks || dataset.storedHead == dataset.content, WrongContent());
        emit ChunkStored(id, chunk);
    }

    /// @notice Names a model that must pass every appended record, with a score of zero or less. Zero names none.
    function setScreen(uint256 id, IDecisionModel screen) external {
        _own(id).screen = screen;
        emit ScreenSet(id, screen);
    }

    /// @notice Adds a record after the table, which itself never changes.
    /// @param record The table's columns in order, times 1e18.
    function append(uint256 id, int256[] calldata record) external {
        Dataset storage dataset = _own(id);
        require(record.length == dataset.width && record.length != 0, WrongWidth(dataset.width));
        require(address(dataset.screen) == address(0) || dataset.screen.predict(record)[0] <= 0, RecordRefused());
        dataset.recordsHead = keccak256(abi.encode(dataset.recordsHead, keccak256(abi.encodePacked(record))));
        ++dataset.records;
        emit RecordAppended(id, record);
    }

    /// @notice The commitment to a dataset's numbers, or zero until all of its table is on the chain.
    function numbersOf(uint256 id) external view returns (bytes32) {
        Dataset storage dataset = datasets[id];
        return dataset.chunks != 0 && dataset.chunksStored == dataset.chunks ? dataset.numbers : bytes32(0);
    }

    function _own(uint256 id) private view returns (Dataset storage dataset) {
        dataset = datasets[id];
        require(msg.sender == dataset.owner, NotOwner(dataset.owner));
    }
}
