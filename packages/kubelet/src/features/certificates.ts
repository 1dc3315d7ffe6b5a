import { feature } from '../feature';
import { boolean, path } from '../settings/kinds';
import { optional, setting } from '../settings/setting';
import { KUBECONFIG } from './cluster';
import { certDirOf, ENABLE_SERVER, TLS_FILES } from './server';

export const clientCertificate = feature({
  name: 'client-certificate',
  settings: {
    ...KUBECONFIG,
    certDir: TLS_FILES.certDir,
    bootstrapKubeconfig: optional(path, {
      flag: 'bootstrap-kubeconfig',
      flagOnly: true,
      help: 'gets a client certificate, and writes --kubeconfig, if that is missing or expired',
    }),
    rotateCertificates: setting(boolean, false, { flag: 'rotate-certificates' }),
  },
  async create({ kubeconfig, bootstrapKubeconfig, rotateCertificates: rotate, certDir }, { rootDir }) {
    if (!kubeconfig || !(bootstrapKubeconfig || rotate)) return undefined;
    const certDirectory = certDirOf(certDir, rootDir);
    const { clientCertificate } = await import('@podwright/certificates');
    return clientCertificate({ kubeconfig, bootstrapKubeconfig, rotate, certDirectory });
  },
});

export const servingCertificate = feature({
  name: 'serving-certificate',
  settings: {
    ...KUBECONFIG,
    ...ENABLE_SERVER,
    ...TLS_FILES,
    serverTLSBootstrap: setting(boolean, false, { flag: 'rotate-server-certificates' }),
  },
  async create({ serverTLSBootstrap, kubeconfig, enableServer, tlsCertFile, certDir }, { rootDir }) {
    if (!serverTLSBootstrap || !kubeconfig || !enableServer || tlsCertFile) return undefined;
    const { servingCertificate } = await import('@podwright/certificates');
    return servingCertificate({ certDirectory: certDirOf(certDir, rootDir) });
  },
});
