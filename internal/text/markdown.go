package text

import "strings"

// Markdown returns text as a Line that Markdown shows as it is, after the start
// of a line or in a table's cell. It makes no link, mention or HTML.
func Markdown(text string) string {
	text = Line(text)
	var escaped strings.Builder
	for i, r := range text {
		before, after := text[:i], text[i+1:]
		if strings.ContainsRune("\\`*[]<>|~&#$", r) || r == '_' && !withinWord(before, after) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
		// Renderers find mentions and bare addresses after they have removed escapes, so a word joiner breaks those.
		if r == '@' || r == ':' && strings.HasPrefix(after, "//") || r|0x20 == 'w' && strings.HasPrefix(after, ".") && strings.EqualFold(before[max(0, i-2):], "ww") {
			escaped.WriteString("&#8288;")
		}
	}
	return escaped.String()
}

func withinWord(before, after string) bool {
	letter := func(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' }
	return before != "" && after != "" && letter(before[len(before)-1]) && letter(after[0])
}

// MarkdownSentence is Markdown for a sentence in which each Name becomes a code span. It has no place in a table, whose cell a name could end.
func MarkdownSentence(sentence string) string {
	parts := strings.Split(Line(sentence), "`")
	if isCutShort := len(parts)%2 == 0; isCutShort {
		return Markdown(sentence)
	}
	for i := range parts {
		if isName := i%2 == 1; !isName {
			parts[i] = Markdown(parts[i])
		} else if parts[i] == "" || i > 1 && parts[i-1] == "" { // Two backticks together would open another kind of span.
			return Markdown(sentence)
		}
	}
	return strings.Join(parts, "`")
}
