package config

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
)

// repository is the root of the checkout.
func repository() fs.FS { return os.DirFS(filepath.Join("..", "..")) }

func readText(t *testing.T, name string) string {
	t.Helper()
	content, err := fs.ReadFile(repository(), name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

// fencedBlocks returns, by where they are, the blocks that the docs fence as the given language.
func fencedBlocks(t *testing.T, language string) map[string]string {
	found := map[string]string{}
	pages, _ := fs.Glob(repository(), "docs/*.md")
	top, _ := fs.Glob(repository(), "*.md")
	for _, page := range append(top, pages...) {
		text := readText(t, page)
		for _, at := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatchIndex(text, -1) {
			found[fmt.Sprintf("%s:%d", page, 1+strings.Count(text[:at[0]], "\n"))] = text[at[2]:at[3]]
		}
	}
	return found
}

// examples returns, by where they are, each lagwatch*.yaml under configs and each
// block that the docs fence as yaml. Team files and YAML for other programs are fenced as yml.
func examples(t *testing.T) map[string]string {
	found := fencedBlocks(t, "yaml")
	err := fs.WalkDir(repository(), "configs", func(name string, _ fs.DirEntry, err error) error {
		if match, _ := path.Match("lagwatch*.yaml", path.Base(name)); match {
			found[name] = readText(t, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	found["configs/lagwatch.yaml, uncommented"] = regexp.MustCompile(`(?m)^( *)#(\w|  )`).ReplaceAllString(found["configs/lagwatch.yaml"], "$1$2")
	return found
}

func TestEveryExampleLoads(t *testing.T) {
	all := examples(t)
	if len(all) < 5 {
		t.Fatalf("only %d examples were found", len(all))
	}
	files := sampleFiles(t)
	for where, text := range all {
		t.Run(where, func(t *testing.T) {
			for _, variable := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(text, -1) {
				t.Setenv(variable[1], sampleValue(variable[1]))
			}
			text = regexp.MustCompile(`\w+_file: +[^\s,}]+`).ReplaceAllStringFunc(text, func(entry string) string {
				key, _, _ := strings.Cut(entry, "_file:")
				content, special := files[key]
				if !special {
					content = sampleValue(key)
				}
				return fmt.Sprintf("%s_file: '%s'", key, writeFile(t, t.TempDir(), key, content))
			})
			if !regexp.MustCompile(`(?m)^clusters:`).MatchString(text) {
				text += "\n" + oneCluster
			}
			mustLoad(t, text, Sources{})
		})
	}
}

func sampleValue(name string) string {
	if strings.Contains(strings.ToLower(name), "url") {
		return "https://example.com/hook"
	}
	return "0123456789abcdef0123456789abcdef"
}

// sampleFiles returns the content of the files that must have a form, by key.
func sampleFiles(t *testing.T) map[string]string {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	keyDER, _ := x509.MarshalPKCS8PrivateKey(private)
	cert := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}))
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	return map[string]string{
		"ca": cert, "cert": cert, "key": key, "truststore": cert, "keystore": key + cert,
		"properties": "bootstrap.servers=localhost:9092\n", "config": "",
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	pages, _ := fs.Glob(repository(), "docs/*.md")
	var manual strings.Builder
	for _, page := range pages {
		manual.WriteString(readText(t, page))
	}
	var visit func(path string, kind reflect.Type)
	visit = func(path string, kind reflect.Type) {
		for kind.Kind() == reflect.Pointer || kind.Kind() == reflect.Slice {
			kind = kind.Elem()
		}
		if kind.Kind() != reflect.Struct || isScalar(kind) {
			return
		}
		for key, field := range fieldsOf(reflect.New(kind).Elem()) {
			name := key
			if isSecret(field) {
				name = strings.TrimSuffix(key, "_file")
			}
			if !regexp.MustCompile("[`. {]" + name + "(_file)?[`:.]").MatchString(manual.String()) {
				t.Errorf("no page in docs has the key %s", join(path, key))
			}
			visit(join(path, key), field.Type())
		}
	}
	visit("", reflect.TypeFor[Config]())
}
