//go:build long

package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"lagwatch/test/harness"
)

// releaseFile returns the one file in a clone's dist that matches a pattern.
func releaseFile(t *testing.T, clone, pattern string) string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(clone, "dist", pattern))
	if len(files) != 1 {
		t.Fatalf("want one %s in dist, found %v", pattern, files)
	}
	return files[0]
}

func releaseText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	return string(text)
}

func releaseSum(t *testing.T, path string) string {
	t.Helper()
	return fmt.Sprintf("%x", sha256.Sum256([]byte(releaseText(t, path))))
}

// expectChecksumsCoverTheRelease checks that every archive, package and SBOM is listed, with its true checksum.
func expectChecksumsCoverTheRelease(t *testing.T, clone string) {
	t.Helper()
	checksums := releaseFile(t, clone, "lagwatch_*_checksums.txt")
	installRun(t, filepath.Dir(checksums), "sha256sum", "--check", "--strict", checksums)
	listed := strings.Fields(releaseText(t, checksums))
	for _, pattern := range []string{"*.tar.gz", "*.zip", "*.deb", "*.rpm", "*.spdx.json"} {
		files, _ := filepath.Glob(filepath.Join(clone, "dist", pattern))
		if len(files) == 0 {
			t.Errorf("the release has no %s", pattern)
		}
		for _, file := range files {
			if !slices.Contains(listed, filepath.Base(file)) {
				t.Errorf("%s has no checksum", filepath.Base(file))
			}
		}
	}
}

// expectSBOMDescribes checks that an SBOM has a binary's checksum, and every module that Go linked into it.
func expectSBOMDescribes(t *testing.T, sbom, binary string) {
	t.Helper()
	text := releaseText(t, sbom)
	if !strings.Contains(text, releaseSum(t, binary)) {
		t.Errorf("the SBOM lacks the checksum of %s", binary)
	}
	var document struct {
		Packages []struct{ Name, VersionInfo string }
	}
	harness.Must(t, json.Unmarshal([]byte(text), &document))
	versions := map[string]string{}
	for _, listed := range document.Packages {
		versions[listed.Name] = listed.VersionInfo
	}
	linked := regexp.MustCompile(`(?m)^\tdep\t(\S+)\t(\S+)`).FindAllStringSubmatch(installRun(t, "", "go", "version", "-m", binary), -1)
	if len(linked) == 0 || versions["stdlib"] == "" {
		t.Fatalf("the binary has %d modules, and the SBOM has the standard library as %q", len(linked), versions["stdlib"])
	}
	for _, module := range linked {
		if name, version := module[1], module[2]; versions[name] != version {
			t.Errorf("the binary has %s %s, and the SBOM has %q", name, version, versions[name])
		}
	}
}

// expectReleaseContents unpacks a release's archive and packages for Linux, and checks what a reviewer looks for.
func expectReleaseContents(t *testing.T, clone string) {
	archive, deb := t.TempDir(), t.TempDir()
	installRun(t, archive, "tar", "--extract", "--strip-components", "1", "--file", releaseFile(t, clone, "*.tar.gz"))
	installRun(t, "", "dpkg-deb", "--extract", releaseFile(t, clone, "*.deb"), deb)
	sbom := releaseFile(t, clone, "*_linux_*.spdx.json")
	expectSBOMDescribes(t, sbom, filepath.Join(archive, "lagwatch"))

	// This lists each file of the rpm with its SHA-256.
	rpm := installRun(t, "", harness.Need(t, "rpm", "rpm"), "--query", "--package", "--queryformat", `[%{FILENAMES} %{FILEDIGESTS}\n]`, releaseFile(t, clone, "*.rpm"))
	for archived, packaged := range map[string]string{
		"lagwatch":                      "/usr/bin/lagwatch",
		"SECURITY.md":                   "/usr/share/doc/lagwatch/SECURITY.md",
		"configs/lagwatch.schema.json":  "/usr/share/lagwatch/lagwatch.schema.json",
		"configs/team.schema.json":      "/usr/share/lagwatch/team.schema.json",
		"configs/prometheus/alerts.yml": "/usr/share/lagwatch/prometheus/alerts.yml",
	} {
		sum := releaseSum(t, filepath.Join(archive, archived))
		if releaseSum(t, deb+packaged) != sum || !strings.Contains(rpm, packaged+" "+sum) {
			t.Errorf("a package's %s is not the archive's %s", packaged, archived)
		}
	}
}

// releaseConfigForTwoTargets returns the path of the real configuration, cut down to this processor.
// Windows is kept beside Linux, since its archive is a zip.
func releaseConfigForTwoTargets(t *testing.T) string {
	config := installRun(t, "../..", "git", "show", "HEAD:.goreleaser.yaml")
	config = regexp.MustCompile(`goos: \[.*\]`).ReplaceAllString(config, "goos: [linux, windows]")
	config = regexp.MustCompile(`goarch: \[.*\]`).ReplaceAllString(config, "goarch: ["+runtime.GOARCH+"]")
	return harness.WriteFile(t, t.TempDir(), "goreleaser.yaml", config)
}

// A builder is what differs between two people who build one commit.
type builder struct{ umask, timeZone, fileTime string }

// build runs make build and goreleaser in a new clone, and returns its folder.
func (b builder) build(t *testing.T, config string) string {
	clone := t.TempDir()
	// A developer's GOFLAGS may turn off the stamp of the commit, which a user's build has.
	installRun(t, "../..", "env", "GOFLAGS=-buildvcs=true", "TZ="+b.timeZone, "sh", "-ec", `
		umask "$1"
		git clone --quiet . "$2"
		cd "$2"
		git ls-files -z | xargs -0 touch --date "$3"
		make build
		goreleaser release --snapshot --parallelism 1 --config "$4"`, "sh", b.umask, clone, b.fileTime, config)
	return clone
}

func TestLongTwoBuildsOfOneCommitAreIdentical(t *testing.T) {
	installNeed(t, "goreleaser", "goreleaser")
	installNeed(t, "syft", "syft")
	config := releaseConfigForTwoTargets(t)
	first := builder{umask: "022", timeZone: "UTC", fileTime: "2001-02-03"}.build(t, config)
	expectChecksumsCoverTheRelease(t, first)
	expectReleaseContents(t, first)

	// With an empty cache, the second build cannot reuse what the first compiled.
	t.Setenv("GOCACHE", t.TempDir())
	second := builder{umask: "077", timeZone: "Asia/Tokyo", fileTime: "2011-12-13"}.build(t, config)

	if releaseSum(t, first+"/bin/lagwatch") != releaseSum(t, second+"/bin/lagwatch") {
		t.Error("make build gave two different binaries")
	}
	for _, pattern := range []string{"*.tar.gz", "*.zip", "*.deb", "*.rpm"} {
		if releaseSum(t, releaseFile(t, first, pattern)) != releaseSum(t, releaseFile(t, second, pattern)) {
			t.Errorf("the two builds of %s differ", pattern)
		}
	}
	// Syft gives each document the time of its creation and a random id.
	unique := regexp.MustCompile(`"(created|documentNamespace)": *"[^"]*"`)
	sbom := func(clone string) string {
		return unique.ReplaceAllString(releaseText(t, releaseFile(t, clone, "*_linux_*.spdx.json")), "")
	}
	if sbom(first) != sbom(second) {
		t.Error("the two SBOMs differ in more than their time and id")
	}
}
