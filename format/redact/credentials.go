package redact

import "bytes"

var (
	base64URLBytes = classOf(alnumChars + "-_")
	// bearerBytes are those of RFC 6750, and the others that real tokens have.
	bearerBytes   = classOf(alnumChars + "-._~+/=%|:!$*@#")
	awsKeyBytes   = classOf(upperChars + digitChars)
	urlBytes      = classOf(spaceChars + `"<>`).inverse()
	urlUserBytes  = classOf(spaceChars + `"<>/?#:[`).inverse()
	afterURLPorts = classOf("/?,")

	awsKeyPrefixes = []string{"AKIA", "ASIA", "ABIA", "ACCA"}
	// bearerProse are words that follow "bearer" in a sentence or a challenge.
	bearerProse = []string{
		"token", "tokens", "auth", "authentication", "authorization", "credentials", "header", "scheme", "prefix",
		"realm", "error", "scope", "of", "is", "was", "and", "or", "in", "for", "not",
	}
)

// findJWT finds a token that starts at first with eyJ, which is {" in base64.
func findJWT(text []byte, first, _ int) (start, end, resume int) {
	const shortestHeader, mostParts = len("eyJhbGciOi"), 5 // An encrypted token has five parts.
	if continuesWord(text, first) {
		return 0, 0, 0 // This may be a name such as ApiKeyJwtFilter.
	}
	headerEnd := base64URLBytes.runEnd(text, first)
	end, parts := headerEnd, 1
	for parts < mostParts && byteAt(text, end) == '.' {
		next := base64URLBytes.runEnd(text, end+1)
		if next == end+1 && parts >= 3 && byteAt(text, next) != '.' {
			break // This dot ends a sentence.
		}
		end, parts = next, parts+1
	}
	isCutShort := parts == 2 && hasPrefix(text[headerEnd:], ".eyJ")
	if headerEnd-first < shortestHeader || parts < 3 && !isCutShort {
		return 0, 0, headerEnd
	}
	return first, end, end
}

// findBearer finds the token after the word "bearer" and the blank at last.
func findBearer(text []byte, _, last int) (start, end, resume int) {
	if !hasSuffixFold(text[:last], "bearer") {
		return 0, 0, 0
	}
	start = blanks.runEnd(text, last)
	end = bearerBytes.runEnd(text, start)
	word := bytes.TrimRight(text[start:end], ".:=")
	if isOneOf(word, bearerProse) {
		if byteAt(text, end-1) != ':' || !isOneOf(word, []string{"token"}) {
			return 0, 0, 0
		}
		start = blanks.runEnd(text, end) // The token follows "bearer token:".
		end = bearerBytes.runEnd(text, start)
	}
	return start, end, end
}

// findAWSKey finds an access key's id, whose prefix starts at first.
func findAWSKey(text []byte, first, last int) (start, end, resume int) {
	const size = 20
	end = awsKeyBytes.runEnd(text[:min(first+size+1, len(text))], first)
	if end-first != size || !isOneOf(text[first:last+1], awsKeyPrefixes) {
		return 0, 0, 0
	}
	return first, end, end
}

// findURLPassword finds the password in a URL whose :// ends at last. It may hold an @ or a / that should have been
// escaped.
func findURLPassword(text []byte, _, last int) (start, end, resume int) {
	colon := urlUserBytes.runEnd(text, last+1)
	if byteAt(text, colon) != ':' {
		return 0, 0, 0
	}
	start = colon + 1
	if afterURLPorts.at(text, digits.runEnd(text, start)) {
		return 0, 0, 0
	}
	for resume = start; urlBytes.at(text, resume); resume++ {
		if text[resume] == '@' {
			end = resume
		} else if end > 0 && afterURLPorts[text[resume]] {
			break
		}
	}
	return start, end, resume
}
