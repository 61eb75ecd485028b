//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"lagwatch/test/harness"
)

// pageBrowser is a tab in a headless Chromium.
type pageBrowser struct {
	t   *testing.T
	ctx context.Context

	mu      sync.Mutex
	console []string
}

// startPageBrowser starts a Chromium that can reach nothing but loopback.
func startPageBrowser(t *testing.T) *pageBrowser {
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(harness.Need(t, "chromium", "chromium")),
		chromedp.NoSandbox, // The sandbox does not start as root, and the browser opens only our own page.
		chromedp.DisableGPU,
		chromedp.StartTimeout(harness.Patience),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-domain-reliability", true),
		chromedp.Flag("hide-scrollbars", true),
	})
	ctx, stopBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)

	b := &pageBrowser{t: t, ctx: ctx}
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			b.mu.Lock()
			b.console = append(b.console, message.String())
			b.mu.Unlock()
		}
	}()
	b.do(chromedp.EmulateViewport(1280, 800))
	return b
}

func (b *pageBrowser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, harness.Patience)
	defer cancel()
	harness.Must(b.t, chromedp.Do(ctx, steps...))
}

// await waits until a JavaScript expression is true. It may throw meanwhile, as
// when the next page has not loaded.
func (b *pageBrowser) await(expression string) {
	b.t.Helper()
	harness.Eventually(b.t, expression, func() error {
		ctx, cancel := context.WithTimeout(b.ctx, 10*time.Second)
		defer cancel()
		holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && !!(`+expression+`)`))
		if err == nil && !holds {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
			return fmt.Errorf("it is false, and the page says:\n%s", text)
		}
		return err
	})
}

func (b *pageBrowser) awaitText(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.innerText.includes(%s))", selector, pageQuote(text)))
}

func pageQuote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// press types as a keyboard does. chromedp.KeyEvent sends each character even
// when the page has cancelled its key.
func (b *pageBrowser) press(keys string) {
	b.t.Helper()
	for _, key := range keys {
		_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: string(key), Text: string(key)})
		harness.Must(b.t, err)
	}
}

func (b *pageBrowser) preferColors(scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	harness.Must(b.t, err)
}

// screenshot leaves a picture that go test keeps when it is given -artifacts.
func (b *pageBrowser) screenshot(name string) {
	b.t.Helper()
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	harness.Must(b.t, err)
	harness.Must(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), picture, 0o644))
}

// expectQuietConsole also catches what the content security policy blocked.
func (b *pageBrowser) expectQuietConsole() {
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, message := range b.console {
		b.t.Errorf("the console says: %s", message)
	}
}
