package text

import "testing"

func TestMarkdownShowsNamesAsTheyAre(t *testing.T) {
	for name, want := range map[string]string{
		"no_members.v2-eu":    "no_members.v2-eu",
		"_a_ *b* `c` ~d~":     "\\_a\\_ \\*b\\* \\`c\\` \\~d\\~",
		"a|b\n# c":            `a\|b\\n\# c`,
		"![x](y)<img>&amp;":   `!\[x\](y)\<img\>\&amp;`,
		"@all http://a WWW.b": "@&#8288;all http:&#8288;//a WWW&#8288;.b",
	} {
		if got := Markdown(name); got != want {
			t.Errorf("%q gives %q, want %q", name, got, want)
		}
	}
}

func TestNamesInASentenceBecomeCodeSpans(t *testing.T) {
	for sentence, want := range map[string]string{
		"Look at " + Name("*a*|`<b>@all") + " [now].": "Look at `*a*|\\x60<b>@all` \\[now\\].",
		"It was cut at `<b>":                          "It was cut at \\`\\<b\\>",
		"`a``<b>`":                                    "\\`a\\`\\`\\<b\\>\\`",
	} {
		if got := MarkdownSentence(sentence); got != want {
			t.Errorf("%q gives %q, want %q", sentence, got, want)
		}
	}
}
