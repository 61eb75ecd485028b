package exporter

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"net"

	"github.com/klauspost/compress/flate"
)

// chunk is a piece of a scrape, as deflate blocks that end on a byte and refer
// to nothing before them. Chunks can so be joined in any order without being inflated.
type chunk struct {
	deflated []byte
	size     int64  // of the text
	crc      uint32 // of the text
	series   int
}

// gzipMember joins the chunks and a last piece of text into one gzip member, and
// returns it with the size of its text. Several members would be simpler, but
// some clients read only the first.
func gzipMember(chunks []chunk, last []byte) (member net.Buffers, size int64) {
	var final bytes.Buffer
	_ = flate.StatelessDeflate(&final, last, true, nil) // writing to memory cannot fail
	chunks = append(chunks, chunk{deflated: final.Bytes(), size: int64(len(last)), crc: crc32.ChecksumIEEE(last)})

	const header = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff" // RFC 1952: deflate, with no name, time or system
	member = append(make(net.Buffers, 0, len(chunks)+2), []byte(header))
	var crc uint32
	for _, c := range chunks {
		member = append(member, c.deflated)
		crc, size = joinCRC(crc, c.crc, c.size), size+c.size
	}
	trailer := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, crc), uint32(size))
	return append(member, trailer), size
}

// joinCRC returns the CRC-32 of two texts, one after the other, from that of
// each. A CRC is a remainder of polynomials, and each byte that follows a text
// multiplies its remainder by x^8.
func joinCRC(first, second uint32, secondSize int64) uint32 {
	power := uint32(1) << (31 - 8) // x^8, as the top bit stands for x^0
	for ; secondSize > 0; secondSize >>= 1 {
		if secondSize&1 == 1 {
			first = multiply(first, power)
		}
		power = multiply(power, power)
	}
	return first ^ second
}

// multiply returns the product of two polynomials, modulo that of CRC-32.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 31)
		b = b>>1 ^ crc32.IEEE*(b&1)
	}
	return product
}
