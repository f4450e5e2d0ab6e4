package redact

import (
	"bytes"
	"encoding/json"
	"slices"

	"kafka_go/format/jsonenc"
)

var (
	jsonOpeners = classOf(`{["`)
	jsonClosers = classOf(`}]"`)
	// jsonScalars are the bytes of numbers, true, false and null.
	jsonScalars = classOf(alnumChars + "+-.")
)

// isJSON reports whether text is a valid JSON object, array or string.
func isJSON(text []byte) bool {
	return jsonOpeners.at(text, spaces.runEnd(text, 0)) && jsonClosers.at(text, spaces.runStart(text, len(text))-1) &&
		json.Valid(text)
}

// searchJSON searches each key and value of valid JSON. Its spans can be replaced without making the JSON invalid.
func (s *searcher) searchJSON(text []byte, depth int) {
	// An expression may have been written for the whole line, as "pin":"(\d+)" is.
	lineMatches := s.regex.appendMatches(nil, text)
	for at := 0; at < len(text); {
		start, known := at, len(s.spans)
		switch {
		case text[at] == '"':
			at = jsonenc.StringEnd(text, start)
			s.searchJSONString(text, start+1, at-1, depth)
			lineMatches = s.addLineMatches(lineMatches, text, span{start: start + 1, end: at - 1, escapings: 1}, known)
			colon := spaces.runEnd(text, at)
			if byteAt(text, colon) == ':' && s.isSecretName(text[start+1:at-1], depth) {
				at = s.addJSONValue(text, spaces.runEnd(text, colon+1))
			}
		case jsonScalars[text[at]]:
			at = jsonScalars.runEnd(text, start)
			whole := span{start: start, end: at, needsQuote: true}
			s.search(text[start:at], depth+1)
			if len(s.spans) > known {
				whole.rule = s.spans[known].rule
				s.spans = append(s.spans[:known], whole)
			}
			lineMatches = s.addLineMatches(lineMatches, text, whole, known)
		default:
			at++
		}
	}
}

// searchJSONString searches the inside of a string.
func (s *searcher) searchJSONString(text []byte, start, end, depth int) {
	inside, known := text[start:end], len(s.spans)
	if bytes.IndexByte(inside, '\\') < 0 {
		s.search(inside, depth+1)
	} else {
		s.searchDecoded(inside, depth, jsonEscapes)
	}
	for i := known; i < len(s.spans); i++ {
		s.spans[i].start += start
		s.spans[i].end += start
		s.spans[i].escapings++
	}
}

func (s *searcher) isSecretName(escaped []byte, depth int) bool {
	s.decoded[depth] = jsonEscapes.appendDecoded(s.decoded[depth][:0], escaped)
	return s.names.matches(s.decoded[depth])
}

// addJSONValue adds the whole value at start as a secret, and returns its end.
func (s *searcher) addJSONValue(text []byte, start int) (end int) {
	switch text[start] {
	case '"':
		end = jsonenc.StringEnd(text, start)
		if end-start > len(`""`) {
			s.spans = append(s.spans, span{start: start + 1, end: end - 1, rule: Key, escapings: 1})
		}
		return end
	case '{', '[':
		end = bracketsEnd(text, start)
	default:
		end = jsonScalars.runEnd(text, start)
	}
	s.spans = append(s.spans, span{start: start, end: end, rule: Key, needsQuote: true})
	return end
}

// addLineMatches adds the parts of matches that lie in token, whose own secrets are those after the first known.
// It returns the matches that may reach later tokens.
func (s *searcher) addLineMatches(matches []span, text []byte, token span, known int) []span {
	if len(matches) == 0 || matches[0].start >= token.end {
		return matches
	}
	matchedAlone := slices.ContainsFunc(s.spans[known:], func(own span) bool { return own.rule == Regex })
	canBeCut := !token.needsQuote && bytes.IndexByte(text[token.start:token.end], '\\') < 0
	for ; len(matches) > 0 && matches[0].start < token.end; matches = matches[1:] {
		match, part := matches[0], token
		if matchedAlone && match.start >= token.start {
			continue // This is the token's own match again, which may have run on past the closing quote.
		}
		part.rule, part.start, part.end = match.rule, max(match.start, token.start), min(match.end, token.end)
		if part.start < part.end {
			if !canBeCut {
				part.start, part.end = token.start, token.end
			}
			s.spans = append(s.spans, part)
		}
		if match.end > token.end {
			break
		}
	}
	return matches
}
