package main

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"lagwatch/app/config"
)

func TestExitCodeAndOneLineSayWhatWentWrong(t *testing.T) {
	occupant := httptest.NewServer(nil)
	t.Cleanup(occupant.Close)
	address := occupant.Listener.Addr().String()
	run := "run --data-dir " + t.TempDir() + " --bootstrap-server " + address
	for line, want := range map[string]struct {
		code    int
		message string
	}{
		"rnu":                                    {2, "Did you mean this? run"},
		"run --bootstrap":                        {2, `unknown flag: --bootstrap (see "lagwatch run --help")`},
		"--bootstrap-server " + address:          {2, `needs a command, such as "lagwatch run"`},
		"run extra":                              {2, `"extra"`},
		"run":                                    {2, "pass --bootstrap-server"},
		"run --config missing.yaml":              {2, "cannot read the configuration: open missing.yaml"},
		run + " --poll-interval 15":              {2, `--poll-interval: "15" has no unit; write 15s`},
		run + " --poll-interval 0s":              {2, "--poll-interval: must be between"},
		"run --slack-url=":                       {2, "--slack-url is empty"},
		"run --config=":                          {2, "--config is empty"},
		"run --data-dir=":                        {2, "--data-dir is empty"},
		"run http://localhost/SECRET":            {2, `unknown command "http://..."`},
		"run -slack-url=http://localhost/SECRET": {2, "in -slack-url=http://... (see"},
		run + " --shard 1":                       {2, `--shard: "1" is not a shard`},
		run + " --log.level \x1b[2J":             {2, `--log.level: "\x1b[2J" is not a log level`},
		run + " --slack-url hooks/SECRET":        {2, "--slack-url: not a web address"},
		run + " --web.listen-address " + address: {1, "already in use"},
		"demo --web.listen-address " + address:   {1, "already in use"},
		"demo --bootstrap-server " + address:     {2, `use "lagwatch run"`},
	} {
		var stdout, stderr strings.Builder
		code := execute(t.Context(), strings.Fields(line), &stdout, &stderr)
		said := stderr.String()
		if code != want.code || !strings.Contains(said, want.message) || strings.Count(said, "\n") != 1 || strings.Contains(said, "SECRET") || stdout.Len() > 0 {
			t.Errorf("%q gave %d, %q and %q; want %+v", line, code, stdout.String(), said, want)
		}
	}
}

func TestVersionIsPrinted(t *testing.T) {
	t.Setenv("LAGWATCH_VERSION", "set by a deployment")
	for _, argument := range []string{"version", "--version"} {
		var out strings.Builder
		if code := execute(t.Context(), []string{argument}, &out, &out); code != 0 || !strings.Contains(out.String(), " "+buildVersion()) {
			t.Errorf("%s gave %d and %q", argument, code, out.String())
		}
	}
}

// configOf returns what a command line of run would start with.
func configOf(t *testing.T, args ...string) (*config.Config, error) {
	t.Helper()
	cmd := &cobra.Command{}
	addSharedFlags(cmd.Flags())
	cmd.Flags().AddFlagSet(newRunCommand().Flags())
	if err := cmd.ParseFlags(args); err != nil {
		t.Fatal(err)
	}
	if err := applyEnvironment(cmd.Flags()); err != nil {
		t.Fatal(err)
	}
	return config.Load(config.Default(), sources(cmd), config.All)
}

func TestFlagsBeatTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "lagwatch.yaml")
	if err := os.WriteFile(file, []byte("poll_interval: 1s\nshard: 1/2\nweb: {listen_address: 'file:1'}\nclusters: [{brokers: 'file:1'}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"CONFIG": file, "POLL_INTERVAL": "2s", "WEB_LISTEN_ADDRESS": "variable:2\r\n", "SHARD": "",
		"BOOTSTRAP_SERVER": "a:1, b:2", "DATA_DIR": "state", "WEBHOOK_URL": "https://example.com/hook",
	} {
		t.Setenv("LAGWATCH_"+name, value)
	}
	c, err := configOf(t, "--poll-interval", "3s")
	if err != nil {
		t.Fatal(err)
	}
	connection, _ := c.Clusters[0].Load()
	got := []string{c.Collector.PollInterval.String(), c.Web.ListenAddress, c.Collector.Shard.String(), strings.Join(connection.Seeds, "|"), c.Receivers[0].Name}
	if want := "3s variable:2 1/2 a:1|b:2 webhook"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %s", got, want)
	}

	t.Setenv("LAGWATCH_POLL_INTERVAL", "2")
	if _, err := configOf(t); err == nil || !strings.HasPrefix(err.Error(), "LAGWATCH_POLL_INTERVAL: ") {
		t.Errorf("the error must name the variable: %v", err)
	}
}
