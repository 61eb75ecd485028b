package setting

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func revealSaved(t *testing.T, content string) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return FileSecret(Path(path)).Reveal()
}

func TestSecretFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	const want = "pä55 word"
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(want + "\r\n")
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(want)
	for _, saved := range []string{want, want + "\n", "\uFEFF" + want + "\r\n", little, big} {
		if got, err := revealSaved(t, saved); got != want {
			t.Errorf("%q was read as %q, %v", saved, got, err)
		}
	}
	for _, unmarked := range []string{"x", "p\xe455"} {
		if got, err := revealSaved(t, unmarked); got != unmarked {
			t.Errorf("%q was read as %q, %v", unmarked, got, err)
		}
	}
}

func TestSecretFileMustBeSmallAndRegular(t *testing.T) {
	if _, err := revealSaved(t, strings.Repeat("x", 8<<20+1)); err == nil || !strings.Contains(err.Error(), "limit of 8 MiB") {
		t.Errorf("a large file gave %v", err)
	}
	if _, err := FileSecret(Path(t.TempDir())).Reveal(); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("a folder gave %v", err)
	}
}
