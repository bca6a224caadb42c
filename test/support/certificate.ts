import { execFileSync } from "node:child_process";

/** A key and a certificate for one address or name, in PEM. */
export function selfSigned(altName = "IP:127.0.0.1") {
  const command = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=test -addext subjectAltName=${altName}`;
  const pem = execFileSync("openssl", command.split(" "), { encoding: "utf8", stdio: "pipe" });
  const [key, cert] = pem.split(/(?=-----BEGIN CERTIFICATE)/);
  return { key, cert };
}
