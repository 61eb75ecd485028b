//go:build long

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"lagwatch/test/harness"
)

// installRun runs a command to its end, however long a build takes, and returns its output.
func installRun(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return strings.TrimSpace(string(output))
}

// installClone returns a fresh clone of the last commit.
func installClone(t *testing.T) string {
	dir := t.TempDir()
	installRun(t, "../..", "git", "clone", "--quiet", ".", dir)
	return dir
}

// installDebian returns the root of a new, minimal Debian, made from this machine's package sources.
func installDebian(t *testing.T) string {
	if os.Geteuid() != 0 {
		t.Fatal("this test needs root, for chroot")
	}
	root := filepath.Join(t.TempDir(), "root")
	installRun(t, "", "sh", "-c", `. /etc/os-release && exec "$0" --quiet --variant=essential --include=passwd,ca-certificates,systemd \
		"$VERSION_CODENAME" "$1" $(ls /etc/apt/sources.list /etc/apt/sources.list.d/debian.sources 2>/dev/null)`,
		harness.Need(t, "mmdebstrap", "mmdebstrap"), root)
	return root
}

// installWorks sees an installed lagwatch run the demo and then, with the
// arguments in run, poll real Kafka. Launcher is a command for env.
func installWorks(t *testing.T, launcher []string, run ...string) {
	t.Helper()
	k, name := harness.SharedKafka(t), strings.ReplaceAll(t.Name(), "/", "-")
	k.CreateTopic(name, 1)
	k.Produce(name, 0, 50)
	k.Commit(name, name, 0, 8)
	address := harness.FreeAddress(t)
	start := func(args ...string) *harness.Lagwatch {
		process := harness.Start(t, "env", slices.Concat(launcher, args, []string{"--web.listen-address", address})...)
		return (&harness.Lagwatch{Process: process, URL: "http://" + address}).AwaitReady()
	}

	demo := start("demo")
	harness.Must(t, demo.Metrics().Is(1, "lagwatch_up", "kafka_cluster=demo"))
	demo.Stop()

	daemon := start(append(run, "--bootstrap-server", k.Bootstrap())...)
	harness.Must(t, daemon.Metrics().Is(42, "kafka_consumergroup_lag_sum", "consumergroup="+name))
	harness.Must(t, daemon.Metrics().Is(1, "lagwatch_store_healthy"))
	health := slices.Concat(launcher, []string{"health", "--web.listen-address", address})
	harness.Must(t, harness.Run(t, "env", health...).Err())
	if stopped, unhealthy := daemon.Stop(), harness.Run(t, "env", health...).Code; stopped != 0 || unhealthy != 1 {
		t.Errorf("the daemon ended with %d, and then the health check with %d", stopped, unhealthy)
	}
}

func TestLongGoInstallFromAFreshClone(t *testing.T) {
	home := t.TempDir()
	installRun(t, installClone(t), "env", "GOBIN="+home, "go", "install", "./cmd/lagwatch")
	installWorks(t, []string{"-i", "--chdir", home, "HOME=" + home, filepath.Join(home, "lagwatch")}, "run")
}

func TestLongPackagesInstallAndRun(t *testing.T) {
	installNeed(t, "syft", "syft")
	clone, architecture := installClone(t), installRun(t, "", "dpkg", "--print-architecture")
	installRun(t, clone, installNeed(t, "goreleaser", "goreleaser"), "release", "--snapshot", "--parallelism", "1")
	built := func(t *testing.T, pattern string) string { return releaseFile(t, clone, pattern) }
	for _, archive := range []string{"linux_%s.tar.gz", "darwin_%s.tar.gz", "windows_%s.zip", "%s.deb", "linux_%s.spdx.json", "darwin_%s.spdx.json", "windows_%s.spdx.json"} {
		built(t, "*_"+fmt.Sprintf(archive, "amd64"))
		built(t, "*_"+fmt.Sprintf(archive, "arm64"))
	}
	expectChecksumsCoverTheRelease(t, clone)
	deb := built(t, "*_"+architecture+".deb")
	fields := installRun(t, "", "dpkg-deb", "--field", deb, "Version", "Pre-Depends")
	if !strings.Contains(fields, "~dev."+installRun(t, clone, "git", "log", "-1", "--format=%ct")) || !strings.Contains(fields, "Pre-Depends: passwd") {
		t.Errorf("want a version that grows with each commit, and useradd before the first script:\n%s", fields)
	}
	for _, files := range []string{installRun(t, "", "dpkg-deb", "--contents", deb), installRun(t, "", "tar", "--list", "--file", built(t, "*_linux_amd64.tar.gz"))} {
		if !strings.Contains(files, "/CHANGELOG.md") || !strings.Contains(files, "/docs/deployment.md") || !strings.Contains(files, "/docs/images/") || strings.Contains(files, ".go\n") {
			t.Errorf("want the upgrade steps and the manual, and no source:\n%s", files)
		}
	}

	for format, install := range map[string]func(t *testing.T, root string){
		// The root's own dpkg, since one outside would look up the files' group on this machine.
		"deb": func(t *testing.T, root string) {
			installRun(t, "", "cp", deb, root+"/lagwatch.deb")
			installRun(t, "", "chroot", root, "dpkg", "--install", "/lagwatch.deb")
		},
		// Debian has what the package needs, but rpm's database does not know it.
		"rpm": func(t *testing.T, root string) {
			file := built(t, "*."+installRun(t, "", "uname", "-m")+".rpm")
			installRun(t, "", harness.Need(t, "rpm", "rpm"), "--root", root, "--install", "--replacepkgs", "--nodeps", file)
		},
	} {
		t.Run(format, func(t *testing.T) {
			root := installDebian(t)
			install(t, root)
			installPackageWorks(t, root)

			config := harness.WriteFile(t, root, "etc/lagwatch/lagwatch.yaml", "# edited\n")
			state := installRun(t, root, "sh", "-c", "sha256sum var/lib/lagwatch/*")
			install(t, root)
			if after := installRun(t, root, "sh", "-c", "sha256sum var/lib/lagwatch/*"); after != state {
				t.Errorf("a second install changed the state from %s to %s", state, after)
			}
			if text, _ := os.ReadFile(config); string(text) != "# edited\n" {
				t.Errorf("a second install replaced the configuration with:\n%s", text)
			}
		})
	}
}

// installPackageWorks runs the unit's command as its user, with the folder that systemd would make.
func installPackageWorks(t *testing.T, root string) {
	const unitFile = "/usr/lib/systemd/system/lagwatch.service"
	if output := installRun(t, "", "chroot", root, "systemd-analyze", "verify", "--man=false", unitFile); strings.Contains(output, "lagwatch") {
		t.Errorf("systemd-analyze verify: %s", output)
	}
	if got := installRun(t, "", "chroot", root, "stat", "-c", "%a %U:%G", "/etc/lagwatch", "/etc/lagwatch/lagwatch.yaml"); got != "750 root:lagwatch\n640 root:lagwatch" {
		t.Errorf("the configuration is open to others:\n%s", got)
	}
	installRun(t, "", "chroot", root, "install", "-d", "-o", "lagwatch", "-m", "700", "/var/lib/lagwatch")
	unit, err := os.ReadFile(root + unitFile)
	harness.Must(t, err)
	setting := func(key string) string {
		return string(regexp.MustCompile(`(?m)^` + key + `=(.*)$`).FindSubmatch(unit)[1])
	}
	command := strings.Fields(setting("ExecStart"))
	installWorks(t, []string{"-i", setting("Environment"), "/usr/sbin/chroot", "--userspec=" + setting("User"), root, command[0]}, command[1:]...)
}

// The builder's base is made here, from Debian and this machine's Go, so no registry is needed.
func TestLongImageBuildsAndRuns(t *testing.T) {
	clone, storage := installClone(t), t.TempDir()
	buildah := func(args ...string) string {
		return installRun(t, clone, harness.Need(t, "buildah", "buildah"),
			append([]string{"--root", storage + "/root", "--runroot", storage + "/run", "--storage-driver", "vfs"}, args...)...)
	}
	base := buildah("from", "scratch")
	buildah("add", "--quiet", base, installDebian(t), "/")
	buildah("config", "--env", "PATH=/go/GOROOT/bin:/usr/bin", "--env", "GOPROXY=off", "--env", "GOMODCACHE=/go/GOMODCACHE", "--env", "GOCACHE=/go/GOCACHE", base)
	buildah("commit", "--quiet", "--rm", base, "localhost/go")

	installRun(t, clone, "go", "mod", "download")
	build := []string{"build", "--format", "docker", "--isolation", "chroot", "--pull-never", "--tag", "lagwatch", "--build-arg", "GO_IMAGE=localhost/go", "--build-arg", "VERSION=1.2.3"}
	for folder, mode := range map[string]string{"GOROOT": "ro", "GOMODCACHE": "ro", "GOCACHE": "rw"} {
		build = append(build, "--volume", installRun(t, clone, "go", "env", folder)+":/go/"+folder+":"+mode)
	}
	buildah(build...)

	var image struct {
		Docker struct {
			Config struct {
				User                 string
				Env, Entrypoint, Cmd []string
				Volumes              map[string]any
				Healthcheck          struct{ Test []string }
			}
		}
	}
	harness.Must(t, json.Unmarshal([]byte(buildah("inspect", "--type", "image", "lagwatch")), &image))
	config := image.Docker.Config
	if config.User != "65532:65532" || config.Volumes["/var/lib/lagwatch"] == nil || !slices.Contains(config.Env, "LAGWATCH_WEB_LISTEN_ADDRESS=:9308") ||
		!slices.Equal(config.Healthcheck.Test, slices.Concat([]string{"CMD"}, config.Entrypoint, []string{"health"})) {
		t.Errorf("the image is configured as %+v", config)
	}
	root := buildah("mount", buildah("from", "--pull-never", "lagwatch"))
	launcher := slices.Concat([]string{"-i"}, config.Env, []string{"/usr/sbin/chroot", "--userspec=" + config.User, root}, config.Entrypoint)
	installWorks(t, launcher, config.Cmd...)
	if version := installRun(t, "", "env", append(launcher, "version")...); !strings.HasPrefix(version, "lagwatch 1.2.3 ") {
		t.Errorf("the version is %s", version)
	}
	for _, pattern := range []string{"etc/ssl/certs/ca-certificates.crt", "var/lib/lagwatch/*"} {
		if files, _ := filepath.Glob(filepath.Join(root, pattern)); len(files) == 0 {
			t.Errorf("the container has no %s", pattern)
		}
	}
}
