package notify

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"text/template"
	"text/template/parse"
)

// A template cannot be interrupted, and a short one can loop for ever or fill the memory. So
// each run has a budget. Its unit is a byte: of output, of a function's input, or of a loop's body.
const (
	maxTemplateBytes = 64 << 10
	maxLoopDepth     = 10
	baseBudget       = 256 << 10
	budgetPerAlert   = 32 << 10 // some twenty times an alert's own size
	roundCost        = 64       // beside the body's length, so that an empty loop runs out too
	callCost         = 512      // likewise for a named template, which also takes stack if it calls itself
)

// spendFunction is called at the start of each loop's body and of each named template.
const spendFunction = "_spend"

// executeTemplate writes a payload through a user's template, or fails once that has used its budget.
func executeTemplate(source string, p payload) ([]byte, error) {
	if len(source) > maxTemplateBytes {
		return nil, fmt.Errorf("it is longer than the limit of %d KiB", maxTemplateBytes>>10)
	}
	run := &templateRun{left: baseBudget + budgetPerAlert*len(p.Alerts)}
	body, err := template.New("body").Option("missingkey=zero").Funcs(run.functions()).Parse(source)
	if err != nil {
		return nil, err
	}
	for _, named := range body.Templates() {
		if !chargeLoops(named.Root, 0) {
			return nil, fmt.Errorf("its loops nest deeper than the limit of %d", maxLoopDepth)
		}
		charge(named.Root, callCost)
	}
	// It is added after parsing, so that the template cannot call it itself.
	body.Funcs(template.FuncMap{spendFunction: func(cost int) (string, error) { return "", run.spend(cost) }})
	switch err := body.Execute(run, p); {
	case run.left < 0:
		return nil, errOverBudget // the library's own error would name our function
	case err != nil:
		return nil, permanentError{err}
	}
	return run.output.Bytes(), nil
}

var errOverBudget error = permanentError{fmt.Errorf("it does more than the limit of %d KiB of work, and %d KiB for each alert; look for a loop that is too long",
	baseBudget>>10, budgetPerAlert>>10)}

// templateRun is one execution's output and what is left of its budget.
type templateRun struct {
	output bytes.Buffer
	left   int
}

func (r *templateRun) spend(cost int) error {
	if r.left -= cost; r.left < 0 {
		return errOverBudget
	}
	return nil
}

func (r *templateRun) Write(output []byte) (int, error) {
	if err := r.spend(len(output)); err != nil {
		return 0, err
	}
	return r.output.Write(output)
}

// functions has json, and replaces each built-in function that can make a text longer.
func (r *templateRun) functions() template.FuncMap {
	functions := template.FuncMap{"json": r.json, "printf": r.printf}
	for name, builtin := range map[string]func(...any) string{
		"print": fmt.Sprint, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	} {
		functions[name] = func(args ...any) (string, error) {
			if err := r.spendOn(args, 1); err != nil {
				return "", err
			}
			return builtin(args...), nil
		}
	}
	return functions
}

// spendOn pays for printing each argument so many times.
func (r *templateRun) spendOn(args []any, times int) error {
	for _, arg := range args {
		if err := r.spend(times * len(fmt.Sprint(arg))); err != nil {
			return err
		}
	}
	return nil
}

func (r *templateRun) json(value any) (string, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	return string(encoded), r.spend(len(encoded))
}

var (
	// hugeWidth matches a verb whose width or precision is over 99, or comes from an argument.
	hugeWidth = regexp.MustCompile(`%[^a-zA-Z%]*(\d{3}|\*)`)
	// harmless matches a plain percent sign, and a precision that only shortens a text.
	harmless = regexp.MustCompile(`%%|\.\d+[sq]`)
)

func (r *templateRun) printf(format string, args ...any) (string, error) {
	if hugeWidth.MatchString(harmless.ReplaceAllString(format, "s")) {
		return "", errors.New("write a width of at most 99, in digits")
	}
	// An argument is printed once, and again for each verb that names it by its index, as %[1]s does.
	if err := r.spendOn(args, 1+strings.Count(format, "]")); err != nil {
		return "", err
	}
	formatted := fmt.Sprintf(format, args...)
	return formatted, r.spend(len(formatted))
}

// chargeLoops makes every loop within a list pay for each of its rounds. It returns false if they
// nest too deeply, since each level measures its body again.
func chargeLoops(list *parse.ListNode, depth int) bool {
	if list == nil {
		return true
	}
	if depth > maxLoopDepth {
		return false
	}
	for _, node := range list.Nodes {
		withinLimit := true
		switch node := node.(type) {
		case *parse.IfNode:
			withinLimit = chargeLoops(node.List, depth) && chargeLoops(node.ElseList, depth)
		case *parse.WithNode:
			withinLimit = chargeLoops(node.List, depth) && chargeLoops(node.ElseList, depth)
		case *parse.RangeNode:
			withinLimit = chargeLoops(node.List, depth+1) && chargeLoops(node.ElseList, depth)
			if withinLimit {
				charge(node.List, roundCost)
			}
		}
		if !withinLimit {
			return false
		}
	}
	return true
}

// charge begins a list with a call that pays for its length, and a fixed cost.
func charge(list *parse.ListNode, fixed int) {
	call := parse.New("call")
	call.Mode = parse.SkipFuncCheck
	source := fmt.Sprintf("{{%s %d}}", spendFunction, fixed+len(list.String()))
	if _, err := call.Parse(source, "", "", map[string]*parse.Tree{}); err != nil {
		panic(err) // the source is our own
	}
	list.Nodes = append(call.Root.Nodes, list.Nodes...)
}
