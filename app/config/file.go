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
	"lagwatch/internal/text"
)

// readTree reads a YAML file. Every scalar stays the text that was written,
// where the stock parser would turn the password 0123 into 83.
func readTree(path string, within limits) (map[string]any, error) {
	content, err := setting.Path(path).ReadFileOrPipe(maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	tree, err := parse(content, within)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return tree, nil
}

func parse(content []byte, within limits) (map[string]any, error) {
	var tree map[string]any
	w := walker{maxValues: within.values}
	for documents := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return tree, nil
		} else if err != nil {
			return nil, syntaxError(err)
		}
		root, err := w.walk(document.Content[0], 0)
		block, isBlock := root.(map[string]any)
		switch {
		case err != nil:
			return nil, err
		case root == nil:
		case !isBlock:
			return nil, errors.New(`expected a block of "key: value" lines`)
		case tree != nil:
			return nil, fmt.Errorf("line %d: a second document begins; remove the --- line", document.Line)
		default:
			tree = block
		}
	}
}

func syntaxError(err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.Contains(message, "anchor") { // it would quote the rest of a password that starts with *
		message = "an alias names no anchor"
	}
	return fmt.Errorf("not valid YAML: %s; indent with plain spaces, and put a value that holds punctuation in single quotes", message)
}

// walker turns YAML nodes into maps, lists, Values and nils.
type walker struct {
	maxValues     int
	values, bytes int // so far
}

func (w *walker) walk(node *yaml.Node, depth int) (any, error) {
	w.values++
	w.bytes += len(node.Value)
	switch {
	case depth > maxDepth:
		return nil, fmt.Errorf("line %d: blocks or aliases nest too deeply", node.Line)
	case w.values > w.maxValues || w.bytes > maxTextBytes:
		return nil, fmt.Errorf("line %d: with its aliases written out, the file has more than the limit of %s values or %d MiB",
			node.Line, text.Count(int64(w.maxValues)), maxTextBytes>>20)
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
	return Value{Text: node.Value, Ambiguity: checkAmbiguity(node)}, nil
}

func (w *walker) walkBlock(node *yaml.Node, depth int) (map[string]any, error) {
	block := map[string]any{}
	var merged []any
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		w.bytes += len(key.Value)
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

// checkAmbiguity finds the two ways in which YAML silently changes a password.
func checkAmbiguity(node *yaml.Node) string {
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
