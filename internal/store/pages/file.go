// Package pages reads a bbolt file without bbolt, and without trusting any of it.
//
// A file is a row of pages of one size. The first two are headers, and the newer of them names the
// root page and the list of free pages. The root's tree holds the tables. A small table lies inside
// its entry there, and any other has a tree of its own. A commit writes changed pages to free
// places, so the free pages hold rows that were whole once, and are now deleted or replaced.
//
// Survey checks all this strictly. Remains finds what is left of a file that fails the check.
package pages

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/fnv"
	"os"
	"path/filepath"
)

// bbolt writes numbers as the machine holds them.
var order = binary.NativeEndian

// These are the places of a header's fields, from the end of its page's own header.
const (
	versionAt  = 4
	pageSizeAt = 8
	rootAt     = 16
	freeListAt = 32
	pagesAt    = 40
	commitAt   = 48
	checksumAt = 56
	headerSize = 64
)

const (
	magic       = 0xED0CDAED
	version     = 2
	headerPages = 2

	// The size of a page is that of the machine that made the file, and a power of two.
	smallestPage = 1 << 10
	largestPage  = 64 << 10
)

// File is a bbolt file, or what is left of one, open for reading.
type File struct {
	file   *os.File
	size   int64
	header header
	// headerFault says what is wrong with the two headers, or is nil.
	headerFault error
	headerLost  bool
}

// header describes the file after one commit. Its root is 0 if the file has no header left.
type header struct {
	pageSize                      int64
	root, freeList, pages, commit uint64
}

// Open changes nothing, and fails only if the system refuses the file. The file may be renamed while it is open.
func Open(path string) (*File, error) {
	// On Windows, only a file that is opened through a root can be renamed while it is open.
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenInRoot(filepath.Dir(target), filepath.Base(target))
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	f := &File{file: file, size: info.Size()}
	f.readHeaders()
	return f, nil
}

// Close releases the file.
func (f *File) Close() error { return f.file.Close() }

// MayLackACommit reports whether a header is unreadable, which may have been that of the last commit.
func (f *File) MayLackACommit() bool { return f.headerLost }

// MayBeBbolt reports whether the file has a header, starts as one does, or starts with a page that was wiped.
func (f *File) MayBeBbolt() bool {
	start := make([]byte, pageHeaderSize)
	order.PutUint16(start[kindAt:], headerKind)
	start = order.AppendUint32(start, magic)

	first := f.read(0, f.header.pageSize)
	wiped := len(bytes.Trim(first, "\x00")) == 0
	return f.header.root != 0 || wiped || bytes.HasPrefix(start, first[:min(len(first), len(start))])
}

// read returns fewer bytes where the file ends, or where the disk cannot read them.
func (f *File) read(offset, length int64) []byte {
	if offset >= f.size {
		return nil
	}
	data := make([]byte, min(length, f.size-offset))
	n, _ := f.file.ReadAt(data, offset)
	return data[:n]
}

func (f *File) offsetOf(id uint64) int64 { return int64(id) * f.header.pageSize }

// readHeaders takes the newer header. When that is damaged, bbolt takes the other without a word, and so loses a commit.
func (f *File) readHeaders() {
	first, firstMended := f.readHeader(0)
	var second header
	var secondMended bool
	for pageSize := int64(smallestPage); pageSize <= largestPage; pageSize *= 2 {
		if first.root != 0 && pageSize != first.pageSize {
			continue
		}
		if found, mended := f.readHeader(pageSize); found.pageSize == pageSize {
			second, secondMended = found, mended
			break
		}
	}

	f.header, f.headerLost = first, first.root == 0 || second.root == 0
	if second.root != 0 && second.commit >= first.commit {
		f.header = second
	}
	switch {
	case f.header.root == 0:
		f.header.pageSize = int64(os.Getpagesize())
		f.headerFault = errors.New("it has no readable header")
	case f.headerLost:
		f.headerFault = errors.New("one of its two headers is unreadable, which may have undone the last write")
	case firstMended || secondMended || !f.isHeaderPage(0) || !f.isHeaderPage(1):
		f.headerFault = errors.New("a bit of a header has flipped")
	}
}

// isHeaderPage checks the start of a header's page, which its checksum does not cover.
func (f *File) isHeaderPage(id uint64) bool {
	p := page(f.read(f.offsetOf(id), pageHeaderSize))
	return len(p) == pageHeaderSize && p.id() == id && p.kind() == headerKind
}

// readHeader mends one flipped bit, by trying each against the checksum. It returns the zero header if that is not enough.
func (f *File) readHeader(pageOffset int64) (h header, mended bool) {
	data := f.read(pageOffset+pageHeaderSize, headerSize)
	if len(data) < headerSize {
		return header{}, false
	}
	if h, ok := parseHeader(data); ok {
		return h, false
	}
	for i := range data {
		for bit := range 8 {
			data[i] ^= 1 << bit
			if h, ok := parseHeader(data); ok {
				return h, true
			}
			data[i] ^= 1 << bit
		}
	}
	return header{}, false
}

func parseHeader(data []byte) (h header, ok bool) {
	sum := fnv.New64a()
	sum.Write(data[:checksumAt])
	if order.Uint32(data) != magic || order.Uint32(data[versionAt:]) != version || order.Uint64(data[checksumAt:]) != sum.Sum64() {
		return header{}, false
	}
	h = header{
		pageSize: int64(order.Uint32(data[pageSizeAt:])),
		root:     order.Uint64(data[rootAt:]),
		freeList: order.Uint64(data[freeListAt:]),
		pages:    order.Uint64(data[pagesAt:]),
		commit:   order.Uint64(data[commitAt:]),
	}
	return h, h.pageSize >= smallestPage && h.pageSize <= largestPage
}
