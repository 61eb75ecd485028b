package recording

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// On disk a frame is its length, a checksum of that length, and its bytes compressed by zstd, which has a checksum
// of its own. So a file that ends inside a frame was cut short, and any other fault is damage.

const (
	firstLinePrefix = "lagwatch recording "
	firstLine       = firstLinePrefix + "1\n"

	frameHeadSize = 8
	// maxFrameSize holds before and after compression. A key frame of a million committed offsets takes about a tenth of it.
	maxFrameSize = 256 << 20
)

var (
	errDamaged       = errors.New("it is damaged")
	errFrameTooLarge = fmt.Errorf("a poll is larger than %d MiB", maxFrameSize>>20)
)

// packer compresses frames.
type packer struct{ *zstd.Encoder }

func newPacker() packer {
	// Most of a frame is small differences that do not repeat, so a large window would only take memory.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(128<<10), zstd.WithAllLitEntropyCompression(true)) // The options are valid.
	return packer{encoder}
}

// pack returns a frame as it is on disk.
func (p packer) pack(frame []byte) []byte {
	packed := p.EncodeAll(frame, make([]byte, frameHeadSize, frameHeadSize+len(frame)/2))
	binary.BigEndian.PutUint32(packed, uint32(len(packed)-frameHeadSize))
	binary.BigEndian.PutUint32(packed[4:], crc32.ChecksumIEEE(packed[:4]))
	return packed
}

// frameReader reads the frames of one file.
type frameReader struct {
	in           *bufio.Reader
	decompressor *zstd.Decoder
	offset       int64 // of the next frame
	packed       bytes.Buffer
	frame        []byte
}

func newFrameReader(file io.Reader) *frameReader {
	decompressor, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxFrameSize)) // The options are valid.
	return &frameReader{in: bufio.NewReaderSize(file, 1<<16), decompressor: decompressor}
}

// readFirstLine returns io.EOF for a file that was cut short within it.
func (r *frameReader) readFirstLine() error {
	start, err := r.in.Peek(len(firstLine))
	switch line := string(start); {
	case line == firstLine:
		r.offset = int64(len(line))
		_, err = r.in.Discard(len(line))
		return err
	case strings.HasPrefix(firstLine, line):
		return err
	case strings.HasPrefix(line, firstLine[:len(firstLine)-1]+"\r"):
		return errors.New("its line ends have been changed, as happens to a text file; copy it again as a binary one")
	case strings.HasPrefix(line, firstLinePrefix):
		return errors.New("a later release of lagwatch wrote it; use that one")
	}
	return errors.New("it is not a recording; if it is an archive, unpack it first")
}

// next returns a frame, which is valid until the next call. It returns io.EOF at the end of the file, or where that was cut short.
func (r *frameReader) next() ([]byte, error) {
	var head [frameHeadSize]byte
	if _, err := io.ReadFull(r.in, head[:]); err != nil {
		return nil, endOrError(err)
	}
	size := int64(binary.BigEndian.Uint32(head[:]))
	switch {
	case binary.BigEndian.Uint32(head[4:]) != crc32.ChecksumIEEE(head[:4]):
		return nil, errDamaged
	case size > maxFrameSize:
		return nil, errFrameTooLarge
	}
	r.packed.Reset()
	if _, err := io.CopyN(&r.packed, r.in, size); err != nil {
		return nil, endOrError(err)
	}
	var err error
	switch r.frame, err = r.decompressor.DecodeAll(r.packed.Bytes(), r.frame[:0]); {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, errFrameTooLarge
	case err != nil:
		return nil, errDamaged
	}
	r.offset += frameHeadSize + size
	return r.frame, nil
}

func endOrError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return io.EOF
	}
	return err
}
