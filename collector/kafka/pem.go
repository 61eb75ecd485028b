package kafka

import (
	"bytes"
	"crypto"
	"crypto/cipher"
	"crypto/des"
	"crypto/sha1"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"unicode/utf16"

	"github.com/youmark/pkcs8"
)

var (
	// pemBlock needs no line breaks: continuation lines flatten inline PEM.
	pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(?:\s*Proc-Type: 4,ENCRYPTED\s*DEK-Info: (\S+))?(.*?)-----END [A-Z0-9 ]+-----`)
	pemSpace = regexp.MustCompile(`\s+|\\[rn]`)
)

func (s *store) addPEM(text string, unlock passwords) error {
	blocks := pemBlock.FindAllStringSubmatch(text, -1)
	if len(blocks) == 0 {
		return errors.New("no PEM block found; expected text from -----BEGIN to -----END, and a file's name goes in the key that takes a file")
	}
	if len(blocks) < strings.Count(text, "-----BEGIN") {
		return errors.New("a PEM block is cut short")
	}
	for _, block := range blocks {
		label, encryption := block[1], block[2]
		der, err := base64.StdEncoding.DecodeString(pemSpace.ReplaceAllString(block[3], ""))
		switch {
		case err != nil:
			return fmt.Errorf("the %s block is not valid base64", label)
		case label == "CERTIFICATE":
			s.addCertificate(der)
		case strings.HasSuffix(label, "PRIVATE KEY") && unlock.wantKeys:
			if err := s.addKey(parseKey(label, encryption, der, unlock.key)); err != nil {
				return err
			}
		}
	}
	return nil
}

func parseKey(label, encryption string, der []byte, password string) (key crypto.PrivateKey, err error) {
	if encryption != "" {
		// OpenSSL's traditional format, which librdkafka reads.
		block := &pem.Block{Headers: map[string]string{"DEK-Info": encryption}, Bytes: der}
		if der, err = x509.DecryptPEMBlock(block, []byte(password)); err != nil { //nolint:staticcheck // deprecated as weak, but such keys exist
			return nil, errWrongPassword
		}
	}
	switch label {
	case "ENCRYPTED PRIVATE KEY":
		return decryptKey(der, password)
	case "RSA PRIVATE KEY":
		key, err = x509.ParsePKCS1PrivateKey(der)
	case "EC PRIVATE KEY":
		key, err = x509.ParseECPrivateKey(der)
	default:
		key, err = x509.ParsePKCS8PrivateKey(der)
	}
	switch {
	case err != nil && encryption != "":
		return nil, errWrongPassword
	case err != nil:
		return nil, fmt.Errorf("the %s block is not an RSA, ECDSA or Ed25519 key", label)
	}
	return key, nil
}

// decryptKey opens an encrypted PKCS #8 key.
func decryptKey(der []byte, password string) (key crypto.PrivateKey, err error) {
	defer recoverDamaged(&err)
	if plain, ok := decryptTripleDES(der, password); ok {
		if key, err = x509.ParsePKCS8PrivateKey(plain); err != nil {
			return nil, errWrongPassword
		}
		return key, nil
	}
	key, err = pkcs8.ParsePKCS8PrivateKey(der, []byte(password))
	switch {
	case err == nil:
		return key, nil
	case password == "" || strings.Contains(err.Error(), "incorrect password"):
		return nil, errWrongPassword
	}
	return nil, fmt.Errorf("the key's encryption is not supported (%w); convert it with openssl pkcs8 -topk8 -v2 aes-256-cbc", err)
}

// recoverDamaged, deferred, turns a library's panic on a damaged file into an error.
func recoverDamaged(err *error) {
	if recover() != nil {
		*err = errors.New("the file is damaged or cut short")
	}
}

// decryptTripleDES opens a key under PBE-SHA1-3DES, and reports whether it was
// one. Kafka on most Java releases cannot read OpenSSL's newer default, so this
// is what its users have, and the pkcs8 library lacks it.
func decryptTripleDES(der []byte, password string) ([]byte, bool) {
	var key struct {
		Scheme struct {
			ID     asn1.ObjectIdentifier
			Params struct {
				Salt   []byte
				Rounds int
			}
		}
		Data []byte
	}
	if _, err := asn1.Unmarshal(der, &key); err != nil || key.Scheme.ID.String() != "1.2.840.113549.1.12.1.3" {
		return nil, false
	}
	const forKey, forIV = 1, 2
	params := key.Scheme.Params
	block, _ := des.NewTripleDESCipher(derivePKCS12(password, params.Salt, params.Rounds, forKey, 24)) // the size is right
	iv := derivePKCS12(password, params.Salt, params.Rounds, forIV, des.BlockSize)
	cipher.NewCBCDecrypter(block, iv).CryptBlocks(key.Data, key.Data)
	return key.Data, true // the key's parser ignores the padding
}

// derivePKCS12 is the key derivation of RFC 7292, appendix B.2, with SHA-1.
func derivePKCS12(password string, salt []byte, rounds int, purpose byte, size int) []byte {
	const v = sha1.BlockSize
	fill := func(b []byte) []byte { return bytes.Repeat(b, v)[:(len(b)+v-1)/v*v] }
	wide, _ := binary.Append(nil, binary.BigEndian, utf16.Encode([]rune(password+"\x00")))
	input := append(fill(salt), fill(wide)...)

	var derived []byte
	for len(derived) < size {
		sum := sha1.Sum(append(fill([]byte{purpose}), input...))
		for range rounds - 1 {
			sum = sha1.Sum(sum[:])
		}
		derived = append(derived, sum[:]...)

		step := new(big.Int).SetBytes(fill(sum[:]))
		step.Add(step, big.NewInt(1))
		for i := 0; i < len(input); i += v {
			next := new(big.Int).SetBytes(input[i : i+v])
			copy(input[i:], next.Add(next, step).FillBytes(make([]byte, v+1))[1:]) // drops the carry
		}
	}
	return derived[:size]
}
