package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"lagwatch/internal/setting"
)

const (
	maxFileBytes = 1 << 20
	// maxValues bounds what aliases can expand to. A file within its limit has fewer without them.
	maxValues = maxFileBytes / 2
	maxDepth  = 32
)

var errNoBlock = errors.New(`this is not YAML of the form "key: value"; a client.properties file goes with --command-config`)

// file is a koanf provider for a YAML file. Every scalar stays the text that was
// written, where the stock parser would turn the password 0123 into 83.
type file string

func (f file) ReadBytes() ([]byte, error) {
	content, err := setting.Path(f).ReadFileOrPipe(maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	return content, nil
}

func (f file) Read() (map[string]any, error) {
	content, err := f.ReadBytes()
	if err != nil {
		return nil, err
	}
	tree, err := parse(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f, err)
	}
	return tree, nil
}

func parse(content []byte) (map[string]any, error) {
	var tree map[string]any
	for documents := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return tree, nil
		} else if err != nil {
			return nil, explainSyntax(err, content)
		}
		root, err := new(walker).walk(document.Content[0], 0)
		block, isBlock := root.(map[string]any)
		switch {
		case err != nil:
			return nil, err
		case root == nil:
		case !isBlock:
			return nil, errNoBlock
		case tree != nil:
			return nil, fmt.Errorf("line %d: a second document begins; remove the --- line", document.Line)
		default:
			tree = block
		}
	}
}

// explainSyntax adds the fix to the parser's message.
func explainSyntax(err error, content []byte) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	switch {
	case strings.Contains(message, "anchor"): // the message would quote the rest of a password
		return errors.New("a value starts with * but names no anchor; put it in single quotes")
	case strings.Contains(message, "escape") || strings.Contains(message, "hexdecimal"):
		return fmt.Errorf("%s; put a value that holds a backslash in single quotes", message)
	case strings.Contains(message, "UTF-") || strings.Contains(message, "control characters"):
		return fmt.Errorf("%s; save the file as UTF-8 text", message)
	case bytes.ContainsRune(content, '\u00a0'):
		return fmt.Errorf("%s; the file holds no-break spaces, as text copied from a web page can; replace them with plain ones", message)
	}
	return fmt.Errorf("%s; indent with spaces, not tabs, and put a value that holds punctuation in single quotes", message)
}

// walker turns YAML nodes into maps, lists, Values and nils.
type walker struct{ values int }

func (w *walker) walk(node *yaml.Node, depth int) (any, error) {
	if w.values++; w.values > maxValues || depth > maxDepth {
		return nil, fmt.Errorf("line %d: blocks or aliases nest too deeply", node.Line)
	}
	switch {
	case node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!"):
		return nil, fmt.Errorf("line %d: a value starts with !; put it in single quotes", node.Line)
	case node.Kind == yaml.AliasNode:
		return w.walk(node.Alias, depth+1)
	case node.Kind == yaml.MappingNode:
		return w.walkBlock(node, depth)
	case node.Kind == yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			if list[i], err = w.walk(item, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	case node.ShortTag() == "!!null":
		return nil, nil
	}
	return Value{Text: node.Value, Doubt: doubt(node)}, nil
}

func (w *walker) walkBlock(node *yaml.Node, depth int) (map[string]any, error) {
	block := map[string]any{}
	var merged []any
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		value, err := w.walk(node.Content[i+1], depth+1)
		switch _, repeated := block[key.Value]; {
		case err != nil:
			return nil, err
		case key.ShortTag() == "!!merge":
			merged = append(merged, asList(value)...)
		case repeated:
			return nil, fmt.Errorf("line %d: %s is given twice in one block; remove one", key.Line, shownKey(key.Value))
		default:
			block[key.Value] = value
		}
	}
	for _, item := range merged {
		inherited, ok := item.(map[string]any)
		if !ok {
			return nil, fmt.Errorf("line %d: << must name a block", node.Line)
		}
		for key, value := range inherited {
			if _, own := block[key]; !own {
				block[key] = value
			}
		}
	}
	return block, nil
}

// doubt spots the two ways in which YAML silently changes a password.
func doubt(node *yaml.Node) string {
	comment := strings.TrimPrefix(node.LineComment, "#")
	if node.Style == 0 && comment != "" && comment[0] != ' ' {
		return "a space and # start a comment; put the value in single quotes, or a space after the # if it is one"
	}
	invisible := strings.ContainsFunc(strings.TrimSuffix(node.Value, "\n"), func(r rune) bool { return !unicode.IsPrint(r) })
	if node.Style == yaml.DoubleQuotedStyle && invisible && !strings.Contains(node.Value, "-----BEGIN ") {
		return "in double quotes a backslash starts an escape; use single quotes"
	}
	return ""
}
