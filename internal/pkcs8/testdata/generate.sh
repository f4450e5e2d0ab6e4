#!/usr/bin/env bash
# Makes the files here anew with OpenSSL 3 and a JDK: one throw-away key, encrypted in many ways, and its certificate.
set -euo pipefail
cd "$(dirname "$0")"
password='pa55 w0rd#1'
rm -rf supported unsupported
mkdir supported unsupported
trap 'rm -f key.der' EXIT

openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 | openssl pkcs8 -topk8 -nocrypt -outform der -out key.der
openssl req -x509 -key key.der -subj /CN=client -days 36500 -out certificate.pem

encrypt() {
  openssl pkcs8 -topk8 -provider default -provider legacy -inform der -in key.der -passout "pass:$password" -out "$@"
}
encrypt supported/openssl-default.pem
encrypt supported/openssl-scrypt.pem -scrypt
for cipher in aes128 aes192 des3 des; do encrypt supported/openssl-$cipher.pem -v2 $cipher; done
for hash in SHA1 SHA224 SHA384 SHA512 SHA512-224 SHA512-256; do
  encrypt supported/openssl-hmacWith$hash.pem -v2 aes256 -v2prf hmacWith$hash
done
for scheme in PBE-SHA1-3DES PBE-SHA1-2DES PBE-MD5-DES PBE-SHA1-DES; do
  encrypt supported/openssl-$scheme.pem -v1 $scheme
done
openssl ec -inform der -in key.der -aes256 -passout "pass:$password" -out supported/openssl-traditional.pem
encrypt unsupported/openssl-PBE-SHA1-RC2-40.pem -v1 PBE-SHA1-RC2-40
encrypt unsupported/openssl-camellia.pem -v2 camellia-256-cbc
encrypt unsupported/openssl-many-iterations.pem -iter 5000001

java Encrypt.java key.der "$password" PBEWithHmacSHA1AndAES_128 PBEWithHmacSHA256AndAES_256 \
  PBEWithHmacSHA512AndAES_256 PBEWithSHA1AndDESede PBEWithMD5AndDES

# PKCS#12 takes the password as UTF-16, and this one is longer than a block of SHA-1.
password='10µs² is a password with a 🔑 and over thirty-two letters'
encrypt unicode-PBE-SHA1-3DES.pem -v1 PBE-SHA1-3DES
encrypt unicode-default.pem
