// Package setting holds the value types that options structs share.
//
// Each package owns its options struct, with koanf tags, and app/config
// decodes into it. A Validate method reports a fault as "key: problem and fix",
// with the key relative to its own struct; the caller prefixes the rest.
package setting

import (
	"fmt"
	"strings"
)

// Secret is a value that must not be shown. The key "password" gives it inline
// and "password_file" names a file that holds it. It prints as a placeholder.
type Secret struct {
	// A pointer, so that printing a struct with an unexported Secret shows an address.
	value *string
	file  Path
	// A pinned file may lead only to target.
	pinned bool
	target Path
}

// InlineSecret returns a secret with the given value.
func InlineSecret(value string) Secret {
	if value == "" {
		return Secret{}
	}
	return Secret{value: &value}
}

// FileSecret returns a secret that is read from a file at each use.
func FileSecret(file Path) Secret { return Secret{file: file} }

// PinnedFileSecret is a FileSecret that cannot be read once file leads elsewhere than to target.
// Whoever can replace the file with a link could otherwise read any other through it.
func PinnedFileSecret(file, target Path) Secret {
	return Secret{file: file, pinned: true, target: target}
}

// File returns the file that holds the secret, or "".
func (s Secret) File() Path { return s.file }

// IsSet reports whether the secret was given at all.
func (s Secret) IsSet() bool { return s.value != nil || s.file != "" }

// Reveal returns the value. A file is read afresh, so that it can be replaced
// while running, and loses the byte-order mark and white space that editors add.
func (s Secret) Reveal() (string, error) {
	if s.value != nil {
		return *s.value, nil
	}
	if s.file == "" {
		return "", nil
	}
	content, err := s.readFile()
	if err != nil {
		return "", err
	}
	value := strings.TrimSpace(Text(content))
	if value == "" {
		return "", fmt.Errorf("%s is empty", s.file)
	}
	return value, nil
}

func (s Secret) readFile() ([]byte, error) {
	if !s.pinned {
		return s.file.Read(MaxFileBytes)
	}
	resolved, err := s.file.followLinks()
	if err != nil {
		return nil, err
	}
	if resolved.asMounted() != s.target {
		return nil, fmt.Errorf("%s leads to another file than when the team file was read", s.file)
	}
	// The path that was compared is the one that is opened.
	return resolved.Read(MaxFileBytes)
}

// Format hides the value from every fmt verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte("<secret>")) }
