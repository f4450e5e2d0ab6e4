import java.nio.file.Files;
import java.nio.file.Path;
import java.security.AlgorithmParameters;
import java.util.Base64;
import javax.crypto.Cipher;
import javax.crypto.EncryptedPrivateKeyInfo;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;

/** Encrypts the key in the file args[0] with the password args[1], once for each scheme that follows. */
public class Encrypt {
    public static void main(String[] args) throws Exception {
        byte[] key = Files.readAllBytes(Path.of(args[0]));
        PBEKeySpec password = new PBEKeySpec(args[1].toCharArray());
        for (int i = 2; i < args.length; i++) {
            String scheme = args[i];
            Cipher cipher = Cipher.getInstance(scheme);
            cipher.init(Cipher.ENCRYPT_MODE, SecretKeyFactory.getInstance(scheme).generateSecret(password));
            AlgorithmParameters parameters = AlgorithmParameters.getInstance(scheme.contains("AES") ? "PBES2" : scheme);
            parameters.init(cipher.getParameters().getEncoded());
            byte[] der = new EncryptedPrivateKeyInfo(parameters, cipher.doFinal(key)).getEncoded();
            Files.writeString(Path.of("supported", "java-" + scheme + ".pem"), "-----BEGIN ENCRYPTED PRIVATE KEY-----\n"
                + Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der)
                + "\n-----END ENCRYPTED PRIVATE KEY-----\n");
        }
    }
}
