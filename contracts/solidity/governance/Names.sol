// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "./Errors.sol";

/// @notice Members' names, which people read to decide whom they deal with.
library Names {
    uint256 private constant LONGEST = 128;

    /// @notice The same for names that differ only in the case of ASCII letters. It reverts unless the name is printable.
    function fingerprint(string memory name) internal pure returns (bytes32) {
        bytes memory text = abi.encodePacked(name);
        require(text.length != 0 && text.length <= LONGEST, BadName());
        require(text[0] != " " && text[text.length - 1] != " ", BadName());
        uint24 recent; // the last three bytes
        for (uint256 i; i < text.length; ++i) {
            recent = (recent << 8) | uint8(text[i]);
            require(!_endsInControl(recent), BadName());
            if (text[i] >= "A" && text[i] <= "Z") text[i] = bytes1(uint8(text[i]) + 32);
        }
        return keccak256(text);
    }

    /// @dev In UTF-8: ASCII's and Latin-1's control characters, and the marks that hide text or reverse it.
    function _endsInControl(uint24 recent) private pure returns (bool) {
        return uint8(recent) < 0x20 || uint8(recent) == 0x7f || _isWithin(uint16(recent), 0xc280, 0xc2a0)
            || _isWithin(recent, 0xe2808b, 0xe2808f) || _isWithin(recent, 0xe280a8, 0xe280ae)
            || _isWithin(recent, 0xe281a0, 0xe281af);
    }

    function _isWithin(uint256 value, uint256 first, uint256 last) private pure returns (bool) {
        return value >= first && value <= last;
    }
}
