package setting

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileBytes is the limit for a file that a setting names.
const MaxFileBytes = 8 << 20

// Path names a file. The configuration loader resolves a relative one against
// the folder of the file that mentions it.
type Path string

// Read returns the content of a regular file of at most limit bytes, a whole
// number of MiB. Its error is a *fs.PathError, so that a caller can leave out the name.
func (p Path) Read(limit int64) ([]byte, error) {
	var refusal error
	switch info, err := os.Stat(string(p)); {
	case err != nil: // reading reports it
	case !info.Mode().IsRegular():
		refusal = errors.New("not a regular file (it is read more than once, so a pipe will not do)")
	case info.Size() > limit:
		refusal = fmt.Errorf("larger than the limit of %d MiB", limit>>20)
	}
	if refusal != nil {
		return nil, &fs.PathError{Op: "read", Path: string(p), Err: refusal}
	}
	return os.ReadFile(string(p))
}

// Text decodes a file's content as its byte-order mark says, and without one leaves it as it is.
func Text(content []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content) // decoders replace what is invalid
	return string(text)
}
