package redact

import "bytes"

const pemDashes, pemBegin, pemEnd = "-----", "-----BEGIN ", "-----END "

var (
	pemLabelBytes = classOf(upperChars + digitChars + " ")
	base64Bytes   = classOf(alnumChars + "+/=")
)

// findPrivateKey finds a PEM block whose BEGIN follows first. With no END, it is the rest of the text.
func findPrivateKey(text []byte, first, _ int) (start, end, resume int) {
	start = first + 1 - len(pemDashes)
	if start < 0 || !hasPrefix(text[start:], pemBegin) {
		return 0, 0, 0
	}
	body := pemLabelBytes.runEnd(text, start+len(pemBegin))
	if !bytes.Contains(text[start:body], []byte("PRIVATE KEY")) || !hasPrefix(text[body:], pemDashes) {
		return 0, 0, 0
	}
	size := bytes.Index(text[body:], []byte(pemEnd))
	if size < 0 {
		return start, len(text), len(text)
	}
	end = pemLabelBytes.runEnd(text, body+size+len(pemEnd))
	if hasPrefix(text[end:], pemDashes) {
		end += len(pemDashes)
	}
	return start, end, end
}

// leavesKeyOpen reports whether the last of the secrets in text is a private key that has not ended.
func leavesKeyOpen(text []byte, secrets []span) bool {
	last := secrets[len(secrets)-1]
	if last.end < len(text) {
		return false
	}
	secret := text[last.start:]
	return bytes.LastIndex(secret, []byte(pemBegin)) > bytes.LastIndex(secret, []byte(pemEnd)) &&
		bytes.Contains(secret, []byte("PRIVATE KEY"))
}

// keyLine returns the base64 in a line that could be inside a PEM block, or an empty span. A logger may have put a
// prefix before a full line.
func keyLine(text []byte) span {
	const fullLine = 64
	end := spaces.runStart(text, len(text))
	start := base64Bytes.runStart(text, end)
	if spaces.runStart(text, start) > 0 && end-start < fullLine && byteAt(text, end-1) != '=' {
		return span{}
	}
	return span{start: start, end: end, rule: PrivateKey}
}
